// Groups a module's low-bit weights, searches their scales on the threads, and puts the scales into the IR.
#include "passes/rounding/low_bit_weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "constants/pieces.h"
#include "numerics/scale_search.h"
#include "ops/layer.h"

static QfStatus read_layout(QfArena *arena, MlirOperation op, QfLowBitWeight *weight) {
  QfQuant quant = {0};
  MlirValue value = qf_result(op, 0);
  QfTensorType type = qf_type_of(value);
  if (value.ptr && qf_quant_of(arena, mlirValueGetType(value), &quant)) weight->format = qf_weight_format(quant.bits);
  if (!qf_is_low_bit(weight->format) || !qf_constant_of(qf_operand(op, 0), &weight->source) ||
      type.count != weight->source.type.count || type.rank < 1 || type.count < 1)
    return qf_error("a low-bit weight must quantize a constant that has elements");
  QF_TRY(qf_check_expandable(&weight->source));
  int64_t block_size = qf_as_int(qf_attr(op, QF_BLOCK_SIZE), 0), columns = type.shape[type.rank - 1];
  if (block_size < 0 || (block_size && columns % block_size)) return qf_error("the blocks do not divide the last axis");
  weight->columns = (size_t)columns;
  weight->block_size = (size_t)block_size;
  weight->span = block_size ? (size_t)block_size : qf_inner_size(&type, quant.axis);
  weight->scale_count = block_size ? (size_t)(type.count / block_size) : quant.count;
  return QF_OK;
}

// Whether each scale's elements are one run.
static bool has_runs(const QfLowBitWeight *weight) {
  return weight->span * weight->scale_count == (size_t)weight->source.type.count;
}

static bool same_weight(const QfLowBitWeight *a, const QfLowBitWeight *b) {
  return qf_same_elements(&a->source, &b->source) && a->format == b->format && a->block_size == b->block_size &&
         a->span == b->span && a->scale_count == b->scale_count && a->source.type.rank == b->source.type.rank &&
         !memcmp(a->source.type.shape, b->source.type.shape, sizeof a->source.type.shape);
}

// In an op whose weight has its channels first, the input meets the weight's last axis, unless it is transposed
// or holds indices.
static MlirValue multiplied_input(const QfLowBitWeight *weight, MlirOpOperand use) {
  MlirOperation user = mlirOpOperandGetOwner(use);
  const QfOpRow *row = qf_op_row(user);
  if (!row || qf_channel_axis(row, user, mlirOpOperandGetOperandNumber(use)) != 0) return (MlirValue){0};
  MlirValue input = qf_operand(user, row->input);
  QfTensorType type = qf_type_of(input);
  bool has_rows =
      weight->source.type.rank > 1 && has_runs(weight) && (weight->block_size || weight->span % weight->columns == 0);
  if (!has_rows || mlirOpOperandGetOperandNumber(use) != 1 || !qf_is_f32(input) || type.rank < 1 ||
      qf_as_bool(qf_attr(user, "adj_x"), false))
    return (MlirValue){0};
  bool is_flattened = weight->source.type.rank == 2;
  return is_flattened || type.shape[type.rank - 1] == (int64_t)weight->columns ? input : (MlirValue){0};
}

static void add_uses(QfArena *arena, QfLowBitWeight *weight, MlirValue value) {
  QF_EACH_USE (use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    MlirValue input = multiplied_input(weight, use);
    if (qf_is_view(user, QF_VIEW_DEQUANTIZE) && !qf_is_f32(value) && qf_is_f32(qf_result(user, 0))) {
      add_uses(arena, weight, qf_result(user, 0));
    } else if (input.ptr) {
      QF_PUSH(arena, &weight->inputs, input);
    } else {
      weight->has_other_use = true;
    }
  }
}

QfStatus qf_group_low_bit_weights(QfArena *arena, const MlirOperation *ops, size_t count,
                                  QfLowBitWeights *out_weights) {
  QfLowBitWeights weights = {.items = QF_NEW(arena, QfLowBitWeight, count), .capacity = count};
  QfMap by_layout = {0};
  for (size_t i = 0; i < count; i++) {
    QfLowBitWeight found = {0};
    QF_TRY(read_layout(arena, ops[i], &found));
    uint64_t key = (uintptr_t)found.source.data ^ (uint64_t)found.span << 48;
    QfLowBitWeight *weight = qf_map_get(&by_layout, key);
    if (!weight || !same_weight(weight, &found)) {
      weight = &weights.items[weights.count++];
      *weight = found;
      qf_map_put(arena, &by_layout, key, weight);
    }
    QF_PUSH(arena, &weight->ops, ops[i]);
    add_uses(arena, weight, qf_result(ops[i], 0));
  }
  *out_weights = weights;
  return QF_OK;
}

void qf_column_importance(const QfLowBitWeight *weight, const double *mean_squares, float *out_importance) {
  double mean = 0, largest = 0;
  for (size_t i = 0; i < weight->columns; i++) {
    mean += mean_squares[i] / (double)weight->columns;
    largest = fmax(largest, mean_squares[i]);
  }
  // A column that was quiet on the samples may not be on other data.
  double floor = mean * (weight->has_other_use ? 1 : 0.01);
  for (size_t i = 0; i < weight->columns; i++)
    out_importance[i] = mean > 0 && isfinite(mean) ? (float)((mean_squares[i] + floor) / (largest + floor)) : 1;
}

typedef struct {
  const QfLowBitWeight *weights;
  const float *const *importance;
  void *const *scales;
} Search;

static void search_blocks(const QfLowBitWeight *weight, const QfConstantPiece *piece, const float *importance,
                          QfFloat16 *scales) {
  const float *values = qf_piece_floats(piece);
  for (size_t at = 0; at < piece->count; at += weight->columns)
    qf_search_block_scales(weight->format, values + at, importance, weight->columns / weight->span, weight->span,
                           scales + (piece->first + at) / weight->span);
}

static void search_runs(const QfLowBitWeight *weight, const QfConstantPiece *piece, const float *importance,
                        float *scales) {
  const float *values = qf_piece_floats(piece);
  float *next = scales + piece->first / weight->span;
  float *repeated = importance ? qf_piece_scratch(piece, weight->span * sizeof(float)) : NULL;
  for (size_t at = 0; repeated && at < weight->span; at += weight->columns)
    memcpy(repeated + at, importance, weight->columns * sizeof(float));
  for (size_t at = 0; at < piece->count; at += weight->span)
    *next++ = qf_search_channel_scale(weight->format, values + at, repeated, weight->span);
}

// The piece is the whole tensor.
static void search_scattered(const QfLowBitWeight *weight, const QfConstantPiece *piece, float *scales) {
  const float *values = qf_piece_floats(piece);
  size_t size = piece->count / weight->scale_count, span = weight->span;
  float *gathered = qf_piece_scratch(piece, size * sizeof(float));
  for (size_t channel = 0; channel < weight->scale_count; channel++) {
    for (size_t i = 0; i < size; i++)
      gathered[i] = values[(i / span * weight->scale_count + channel) * span + i % span];
    scales[channel] = qf_search_channel_scale(weight->format, gathered, NULL, size);
  }
}

static QfStatus search_piece(void *context, const QfConstantPiece *piece) {
  const Search *search = context;
  const QfLowBitWeight *weight = &search->weights[piece->source];
  if (weight->block_size) {
    search_blocks(weight, piece, search->importance[piece->source], search->scales[piece->source]);
  } else if (has_runs(weight)) {
    search_runs(weight, piece, search->importance[piece->source], search->scales[piece->source]);
  } else {
    search_scattered(weight, piece, search->scales[piece->source]);
  }
  return QF_OK;
}

void *qf_low_bit_alloc_scales(const QfLowBitWeight *weight) {
  return qf_alloc(weight->scale_count, weight->block_size ? sizeof(QfFloat16) : sizeof(float));
}

QfStatus qf_low_bit_search_scales(const QfJob *job, const QfLowBitWeight *weights, const float *const *importance,
                                  void *const *scales, size_t count, const char *progress_label) {
  QfPieceSource *sources = qf_alloc(count, sizeof *sources);
  for (size_t i = 0; i < count; i++) {
    const QfLowBitWeight *weight = &weights[i];
    size_t whole = has_runs(weight) ? weight->span : (size_t)weight->source.type.count;
    sources[i] = (QfPieceSource){&weight->source, weight->block_size ? weight->columns : whole};
  }
  Search search = {weights, importance, scales};
  QfStatus status = qf_for_each_piece(job, &(QfPieceLoop){progress_label, sources, count, search_piece, &search});
  free(sources);
  return status;
}

static void set_block_scales(QfArena *arena, const QfLowBitWeight *weight, QfFloat16 *scales) {
  MlirValue first = qf_result(weight->ops.items[0], 0);
  QfTensorType shape = qf_type_of(first);
  shape.shape[shape.rank - 1] /= (int64_t)weight->block_size;
  MlirType type = qf_tensor_type_get(shape.rank, shape.shape, mlirF16TypeGet(mlirValueGetContext(first)));
  MlirAttribute elements =
      qf_elements_take(type, scales, weight->scale_count * sizeof *scales, qf_resource_name(arena, first, "scales"));
  QF_EACH (op, &weight->ops) qf_set_attr(*op, QF_BLOCK_SCALES, elements);
}

static QfStatus set_channel_scales(QfArena *arena, const QfLowBitWeight *weight, const float *scales) {
  double *wide = QF_NEW(arena, double, weight->scale_count);
  for (size_t i = 0; i < weight->scale_count; i++) wide[i] = scales[i];
  QF_EACH (op, &weight->ops) {
    MlirValue value = qf_result(*op, 0);
    QfQuant old;
    qf_quant_of(arena, mlirValueGetType(value), &old);
    QfQuant quant = {.bits = weight->format->bits,
                     .narrow = qf_is_narrow_range(weight->format),
                     .axis = old.axis,
                     .count = weight->scale_count,
                     .scales = wide};
    MlirType element;
    QF_TRY(qf_quant_type(mlirValueGetContext(value), &quant, &element));
    MlirType type = qf_with_element(mlirValueGetType(value), element);
    mlirValueSetType(value, type);
    qf_set_attr(*op, "qtype", mlirTypeAttrGet(type));
  }
  return QF_OK;
}

QfStatus qf_low_bit_set_scales(const QfLowBitWeight *weight, void *scales) {
  QfArena arena = {0};
  QfStatus status = QF_OK;
  if (weight->block_size) {
    set_block_scales(&arena, weight, scales);
  } else {
    status = set_channel_scales(&arena, weight, scales);
    free(scales);
  }
  qf_arena_free(&arena);
  return status;
}
