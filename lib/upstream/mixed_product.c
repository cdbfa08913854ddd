// Writes a matmul or a convolution as sums of floats times int8 weights, which are scaled afterwards.
//
// IREE turns such weights into floats in registers, but only with the channels last, in the weights and in an image.
// It fuses neither a dequantize nor a transpose of the integers well, so both are done away with here.
#include <mlir-c/AffineExpr.h>
#include <mlir-c/Dialect/Linalg.h>
#include <stdlib.h>
#include <xxhash.h>

#include "constants/pieces.h"
#include "lowering/emit_linalg.h"
#include "ops/views.h"
#include "upstream/forms.h"

enum { MAX_LOOPS = QF_MAX_LOWERED_RANK };

// What a loop runs over, in the order of a convolution with its channels last.
typedef enum { BATCH, POSITION, OUTPUT_CHANNEL, TAP, INPUT_CHANNEL } LoopKind;

// An operand, with the axes that it keeps in their new order.
typedef struct {
  MlirValue value;
  MlirAffineMap map;
  int rank;
  int64_t order[MAX_LOOPS];
} Factor;

typedef struct {
  Factor data, weight, result;
  int loop_count;
  LoopKind kinds[MAX_LOOPS];
  bool has_window;
  int source_axes[MAX_LOOPS];  // Of the constant, for each axis of the weight operand; -1 if it has none.
  int channel_axis;            // Of the result, along which the scales run; -1 for one scale.
} Product;

static int first_loop(const Factor *factor, int64_t axis) {
  int loop = 0;
  while (loop < MAX_LOOPS - 1 && !mlirAffineExprIsFunctionOfDim(mlirAffineMapGetResult(factor->map, axis), loop))
    loop++;
  return loop;
}

// -1 if no axis runs with that loop.
static int axis_of_loop(const Factor *factor, int loop) {
  for (int axis = 0; axis < mlirAffineMapGetNumResults(factor->map); axis++)
    if (mlirAffineExprIsFunctionOfDim(mlirAffineMapGetResult(factor->map, axis), loop)) return axis;
  return -1;
}

static bool read_factor(MlirOperation op, MlirAttribute maps, intptr_t operand, Factor *out) {
  *out = (Factor){.value = qf_operand(op, operand), .map = mlirAffineMapAttrGetValue(qf_item(maps, operand))};
  QfTensorType type = qf_type_of(out->value);
  if (!qf_is_f32(out->value) || type.rank < 0 || type.rank > MAX_LOOPS) return false;
  for (; out->rank < type.rank; out->rank++) out->order[out->rank] = out->rank;
  return mlirTypeEqual(mlirValueGetType(out->value), qf_tensor_type_get(type.rank, type.shape, type.element));
}

static bool read_loops(const QfWeightUse *use, Product *p) {
  MlirAttribute maps = mlirLinalgGetIndexingMapsAttribute(use->op);
  if (qf_item_count(maps) != 3 || !read_factor(use->op, maps, 1 - use->operand, &p->data) ||
      !read_factor(use->op, maps, use->operand, &p->weight) || !read_factor(use->op, maps, 2, &p->result))
    return false;
  p->loop_count = (int)mlirAffineMapGetNumDims(p->result.map);
  if (p->loop_count > MAX_LOOPS || !mlirAffineMapIsProjectedPermutation(p->weight.map) ||
      !mlirAffineMapIsProjectedPermutation(p->result.map))
    return false;
  for (int loop = 0; loop < p->loop_count; loop++) {
    int axis = axis_of_loop(&p->data, loop);
    bool slides = axis >= 0 && !mlirAffineExprIsADim(mlirAffineMapGetResult(p->data.map, axis));
    p->has_window |= slides;
    if (axis_of_loop(&p->result, loop) < 0)
      p->kinds[loop] = slides ? TAP : INPUT_CHANNEL;
    else
      p->kinds[loop] = slides ? POSITION : axis_of_loop(&p->weight, loop) < 0 ? BATCH : OUTPUT_CHANNEL;
  }
  return true;
}

// The views must only reorder and repeat the constant's axes. The repeated ones are dropped.
static bool read_weight(const QfWeightUse *use, Product *p) {
  QfTensorType seen = qf_type_of(p->weight.value), source = qf_type_of(use->value);
  int64_t covered = 1;
  p->channel_axis = -1;
  p->weight.rank = 0;
  for (int axis = 0; axis < seen.rank; axis++) {
    int *from = &p->source_axes[axis], in_result = axis_of_loop(&p->result, first_loop(&p->weight, axis));
    *from = seen.shape[axis] == 1 ? -1 : axis;
    qf_look_through_with_axis(p->weight.value, QF_VIEW_LAYOUT, from);
    if (*from >= 0 ? source.shape[*from] != seen.shape[axis] : seen.shape[axis] != 1 && in_result < 0) return false;
    if (*from >= 0) covered *= seen.shape[axis];
    if (*from >= 0 && *from == use->form.axis) p->channel_axis = in_result;
    if (*from >= 0 || seen.shape[axis] == 1) p->weight.order[p->weight.rank++] = axis;
  }
  bool has_one_scale = use->form.axis < 0 || source.shape[use->form.axis] == 1;
  return covered == source.count && (has_one_scale || p->channel_axis >= 0);
}

// Stable.
static void sort_by(int64_t *order, int count, const int *keys) {
  for (int i = 1; i < count; i++) {
    for (int k = i; k && keys[order[k - 1]] > keys[order[k]]; k--) {
      int64_t moved = order[k];
      order[k] = order[k - 1];
      order[k - 1] = moved;
    }
  }
}

static void sort_axes(const Product *p, Factor *factor, const int *key_by_kind) {
  int keys[MAX_LOOPS];
  for (int axis = 0; axis < mlirAffineMapGetNumResults(factor->map); axis++)
    keys[axis] = key_by_kind[p->kinds[first_loop(factor, axis)]];
  sort_by(factor->order, factor->rank, keys);
}

static void put_channels_last(const QfWeightUse *use, Product *p) {
  static const int image[] = {[BATCH] = 0, [POSITION] = 1, [TAP] = 1, [OUTPUT_CHANNEL] = 2, [INPUT_CHANNEL] = 3};
  static const int filter[] = {[TAP] = 0, [INPUT_CHANNEL] = 1, [OUTPUT_CHANNEL] = 2};
  if (p->has_window) {
    sort_axes(p, &p->data, image);
    sort_axes(p, &p->result, image);
    sort_axes(p, &p->weight, filter);
    return;
  }
  int is_channel[MAX_LOOPS] = {0}, axis = qf_channel_axis(use->row, use->op, use->operand);
  if (axis >= 0) is_channel[axis] = 1;
  sort_by(p->weight.order, p->weight.rank, is_channel);
}

static MlirValue reordered_integers(const QfBuilder *b, const Product *p, const QfInt8Weight *weight) {
  int rank = p->weight.rank;
  int64_t shape[MAX_LOOPS], strides[MAX_LOOPS], index[MAX_LOOPS] = {0};
  for (int i = 0; i < rank; i++) {
    int from = p->source_axes[p->weight.order[i]];
    shape[i] = from < 0 ? 1 : weight->type.shape[from];
    strides[i] = from < 0 ? 0 : (int64_t)qf_inner_size(&weight->type, from);
  }
  size_t count = (size_t)weight->type.count;
  int8_t *integers = qf_alloc(count, 1);
  for (int64_t done = 0, at = 0; done < weight->type.count; done++) {
    integers[done] = weight->integers[at];
    for (int i = rank; i-- > 0;) {
      at += strides[i];
      if (++index[i] < shape[i]) break;
      at -= strides[i] * shape[i];
      index[i] = 0;
    }
  }
  MlirType type = qf_tensor_type_get(rank, shape, qf_integer_type(b, 8));
  return qf_constant(b, qf_elements_take(type, integers, count, weight->integers_name));
}

typedef struct {
  MlirValue integers, scales;
} Layout;

static QfStatus find_layout(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, const Product *p,
                            QfMap *layouts, const Layout **out_layout) {
  int64_t identity[2 + MAX_LOOPS] = {(int64_t)QF_KEY(use->value), use->form.axis};
  for (int i = 0; i < p->weight.rank; i++) identity[2 + i] = 2 + p->source_axes[p->weight.order[i]];
  uint64_t key = XXH3_64bits(identity, sizeof identity);
  *out_layout = qf_map_get(layouts, key);
  if (*out_layout) return QF_OK;
  QfInt8Weight weight;
  QF_TRY(qf_int8_weight_of(run, plan, use, &weight));
  QfBuilder b = qf_builder_after_value(use->value);
  Layout *layout = QF_NEW(&run->arena, Layout, 1);
  layout->integers = reordered_integers(&b, p, &weight);
  layout->scales =
      qf_constant(&b, qf_int8_weight_scales(&weight, weight.count > 1, (int64_t[]){(int64_t)weight.count}));
  free(weight.integers);
  qf_map_put(&run->arena, layouts, key, layout);
  *out_layout = layout;
  return QF_OK;
}

static MlirValue in_order(const QfBuilder *b, MlirValue tensor, const int64_t *order, int rank) {
  for (int i = 0; i < rank; i++)
    if (order[i] != i) return qf_transpose(b, tensor, order);
  return tensor;
}

// From the new loops to the old. The result's axes come first, in their new order.
static MlirAffineMap renumbering(MlirContext context, const Product *p) {
  MlirAffineExpr loops[MAX_LOOPS];
  int count = 0;
  for (; count < p->result.rank; count++)
    loops[first_loop(&p->result, p->result.order[count])] = mlirAffineDimExprGet(context, count);
  for (LoopKind kind = TAP; kind <= INPUT_CHANNEL; kind++)
    for (int loop = 0; loop < p->loop_count; loop++)
      if (p->kinds[loop] == kind) loops[loop] = mlirAffineDimExprGet(context, count++);
  return mlirAffineMapGet(context, count, 0, count, loops);
}

static MlirValue read_element(QfLoop *loop, const Factor *factor, MlirValue tensor, MlirAffineMap renumbered) {
  MlirAffineExpr indices[MAX_LOOPS];
  for (int i = 0; i < factor->rank; i++)
    indices[i] = mlirAffineExprCompose(mlirAffineMapGetResult(factor->map, factor->order[i]), renumbered);
  return qf_loop_read_by(loop, tensor, indices);
}

// In the order of the old result, which has this shape.
static MlirValue sum_products(const QfBuilder *b, const Product *p, MlirValue integers, const QfExtents *shape) {
  QfExtents loops = {.rank = p->loop_count};
  int64_t back[MAX_LOOPS] = {0};
  for (int i = 0; i < p->result.rank; i++) {
    loops.axes[i] = shape->axes[p->result.order[i]];
    back[p->result.order[i]] = i;
  }
  MlirAffineMap renumbered = renumbering(b->context, p);
  MlirValue data = in_order(b, p->data.value, p->data.order, p->data.rank);
  QfLoop loop = qf_loop_begin(b, &loops);
  MlirValue value = read_element(&loop, &p->data, data, renumbered);
  MlirValue level = read_element(&loop, &p->weight, integers, renumbered);
  level = qf_convert(&loop.body, "sitofp", level, mlirValueGetType(value));
  MlirValue sums = qf_loop_end_with_sum(&loop, qf_arith(&loop.body, "mulf", value, level), p->result.rank);
  return in_order(b, sums, back, p->result.rank);
}

QfStatus qf_replace_with_mixed_product(QfPassRun *run, const QfWeightPlan *plan, const QfWeightUse *use, QfMap *layouts,
                                       bool *out_replaced) {
  Product p = {0};
  *out_replaced = read_loops(use, &p) && read_weight(use, &p);
  if (!*out_replaced) return QF_OK;
  put_channels_last(use, &p);
  const Layout *layout;
  QF_TRY(find_layout(run, plan, use, &p, layouts, &layout));

  QfBuilder b = qf_builder_before(use->op);
  QfExtents shape = qf_extents_of(&b, p.result.value);
  MlirValue sums = sum_products(&b, &p, layout->integers, &shape);
  QfLoop loop = qf_loop_begin(&b, &shape);
  MlirValue sum = qf_loop_read(&loop, sums), scale = qf_loop_read_at(&loop, layout->scales, QF_MAX(p.channel_axis, 0));
  MlirValue initial = qf_loop_read(&loop, p.result.value);
  MlirValue result =
      qf_loop_end(&loop, qf_arith(&loop.body, "addf", qf_arith(&loop.body, "mulf", sum, scale), initial));
  mlirValueReplaceAllUsesOfWith(qf_result(use->op, 0), result);
  mlirOperationDestroy(use->op);
  return QF_OK;
}
