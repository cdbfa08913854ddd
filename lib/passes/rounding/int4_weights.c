// Groups a module's int4 weights, searches their scales on the threads, and puts the scales into the IR.
#include "passes/rounding/int4_weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "constants/pieces.h"
#include "numerics/int4.h"
#include "ops/table.h"

static QfStatus read_layout(QfArena *arena, MlirOperation op, QfInt4Weight *weight) {
  QfQuant quant;
  MlirValue value = qf_result(op, 0);
  QfTensorType type = qf_type_of(value);
  bool is_int4 = value.ptr && qf_quant_of(arena, mlirValueGetType(value), &quant) && quant.bits == 4;
  if (!is_int4 || !qf_constant_of(qf_operand(op, 0), &weight->source) || type.count != weight->source.type.count ||
      type.rank < 1 || type.count < 1)
    return qf_error("an int4 weight must quantize a constant that has elements");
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
static bool has_runs(const QfInt4Weight *weight) {
  return weight->span * weight->scale_count == (size_t)weight->source.type.count;
}

static bool same_weight(const QfInt4Weight *a, const QfInt4Weight *b) {
  return qf_same_elements(&a->source, &b->source) && a->block_size == b->block_size && a->span == b->span &&
         a->scale_count == b->scale_count && a->source.type.rank == b->source.type.rank &&
         !memcmp(a->source.type.shape, b->source.type.shape, sizeof a->source.type.shape);
}

// In an op whose weight has its channels first, the input meets the weight's last axis, unless it is transposed
// or holds indices.
static MlirValue multiplied_input(const QfInt4Weight *weight, MlirOpOperand use) {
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

static void add_uses(QfArena *arena, QfInt4Weight *weight, MlirValue value) {
  QF_EACH_USE (use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    MlirValue input = multiplied_input(weight, use);
    if (qf_op_is(user, "tfl.dequantize") && !qf_is_f32(value) && qf_is_f32(qf_result(user, 0))) {
      add_uses(arena, weight, qf_result(user, 0));
    } else if (input.ptr) {
      QF_PUSH(arena, &weight->inputs, input);
    } else {
      weight->has_other_use = true;
    }
  }
}

QfStatus qf_group_int4_weights(QfArena *arena, const MlirOperation *ops, size_t count, QfInt4Weights *out_weights) {
  QfInt4Weights weights = {.items = QF_NEW(arena, QfInt4Weight, count), .capacity = count};
  QfMap by_layout = {0};
  for (size_t i = 0; i < count; i++) {
    QfInt4Weight found = {0};
    QF_TRY(read_layout(arena, ops[i], &found));
    uint64_t key = (uintptr_t)found.source.data ^ (uint64_t)found.span << 48;
    QfInt4Weight *weight = qf_map_get(&by_layout, key);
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

void qf_int4_importance(const QfInt4Weight *weight, const double *mean_squares, float *out_importance) {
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
  const QfInt4Weight *weights;
  const float *const *importance;
  void *const *scales;
} Search;

static void search_blocks(const QfInt4Weight *weight, const QfConstantPiece *piece, const float *importance,
                          QfFloat16 *scales) {
  const float *values = qf_piece_floats(piece);
  for (size_t at = 0; at < piece->count; at += weight->columns)
    qf_search_block_scales(values + at, importance, weight->columns / weight->span, weight->span,
                           scales + (piece->first + at) / weight->span);
}

static void search_runs(const QfInt4Weight *weight, const QfConstantPiece *piece, const float *importance,
                        float *scales) {
  const float *values = qf_piece_floats(piece);
  float *next = scales + piece->first / weight->span;
  float *repeated = importance ? qf_piece_scratch(piece, weight->span * sizeof(float)) : NULL;
  for (size_t at = 0; repeated && at < weight->span; at += weight->columns)
    memcpy(repeated + at, importance, weight->columns * sizeof(float));
  for (size_t at = 0; at < piece->count; at += weight->span)
    *next++ = qf_search_channel_scale(values + at, repeated, weight->span);
}

// The piece is the whole tensor.
static void search_scattered(const QfInt4Weight *weight, const QfConstantPiece *piece, float *scales) {
  const float *values = qf_piece_floats(piece);
  size_t size = piece->count / weight->scale_count, span = weight->span;
  float *gathered = qf_piece_scratch(piece, size * sizeof(float));
  for (size_t channel = 0; channel < weight->scale_count; channel++) {
    for (size_t i = 0; i < size; i++)
      gathered[i] = values[(i / span * weight->scale_count + channel) * span + i % span];
    scales[channel] = qf_search_channel_scale(gathered, NULL, size);
  }
}

static QfStatus search_piece(void *context, const QfConstantPiece *piece) {
  const Search *search = context;
  const QfInt4Weight *weight = &search->weights[piece->source];
  if (weight->block_size) {
    search_blocks(weight, piece, search->importance[piece->source], search->scales[piece->source]);
  } else if (has_runs(weight)) {
    search_runs(weight, piece, search->importance[piece->source], search->scales[piece->source]);
  } else {
    search_scattered(weight, piece, search->scales[piece->source]);
  }
  return QF_OK;
}

void *qf_int4_alloc_scales(const QfInt4Weight *weight) {
  return qf_alloc(weight->scale_count, weight->block_size ? sizeof(QfFloat16) : sizeof(float));
}

QfStatus qf_int4_search_scales(const QfJob *job, const QfInt4Weight *weights, const float *const *importance,
                               void *const *scales, size_t count, const char *progress_label) {
  QfPieceSource *sources = qf_alloc(count, sizeof *sources);
  for (size_t i = 0; i < count; i++) {
    const QfInt4Weight *weight = &weights[i];
    size_t whole = has_runs(weight) ? weight->span : (size_t)weight->source.type.count;
    sources[i] = (QfPieceSource){&weight->source, weight->block_size ? weight->columns : whole};
  }
  Search search = {weights, importance, scales};
  QfStatus status = qf_for_each_piece(job, &(QfPieceLoop){progress_label, sources, count, search_piece, &search});
  free(sources);
  return status;
}

static void set_block_scales(QfArena *arena, const QfInt4Weight *weight, QfFloat16 *scales) {
  MlirValue first = qf_result(weight->ops.items[0], 0);
  QfTensorType shape = qf_type_of(first);
  shape.shape[shape.rank - 1] /= (int64_t)weight->block_size;
  MlirType type = qf_tensor_type_get(shape.rank, shape.shape, mlirF16TypeGet(mlirValueGetContext(first)));
  MlirAttribute elements =
      qf_elements_take(type, scales, weight->scale_count * sizeof *scales, qf_resource_name(arena, first, "scales"));
  QF_EACH (op, &weight->ops) qf_set_attr(*op, QF_BLOCK_SCALES, elements);
}

static QfStatus set_channel_scales(QfArena *arena, const QfInt4Weight *weight, const float *scales) {
  double *wide = QF_NEW(arena, double, weight->scale_count);
  for (size_t i = 0; i < weight->scale_count; i++) wide[i] = scales[i];
  QF_EACH (op, &weight->ops) {
    MlirValue value = qf_result(*op, 0);
    QfQuant old;
    qf_quant_of(arena, mlirValueGetType(value), &old);
    QfQuant quant = {.bits = 4, .axis = old.axis, .count = weight->scale_count, .scales = wide};
    MlirType element;
    QF_TRY(qf_quant_type(mlirValueGetContext(value), &quant, &element));
    MlirType type = qf_with_element(mlirValueGetType(value), element);
    mlirValueSetType(value, type);
    qf_set_attr(*op, "qtype", mlirTypeAttrGet(type));
  }
  return QF_OK;
}

QfStatus qf_int4_set_scales(const QfInt4Weight *weight, void *scales) {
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
