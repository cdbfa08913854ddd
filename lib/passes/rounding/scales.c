// Hands each run of a weight that has one scale to the search, and writes the scales into types and attributes.
#include "passes/rounding/scales.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "numerics/scale_search.h"

QfScaleSearch qf_scale_search_of(const QfRoundedWeight *weight) {
  const QfTensorType *type = &weight->source.type;
  size_t last = type->rank ? (size_t)type->shape[type->rank - 1] : 1;
  return (QfScaleSearch){&weight->source, weight->scales, qf_takes_importance(weight) ? weight->matrix.columns : last,
                         .out_scales = qf_alloc(qf_scales_size(weight->scales), 1)};
}

// Whether each scale's elements are one run.
static bool has_runs(const QfConstant *source, QfScaleLayout layout) {
  return layout.span * layout.count == (size_t)source->type.count;
}

bool qf_takes_importance(const QfRoundedWeight *weight) {
  const QfWeightMatrix *matrix = &weight->matrix;
  return matrix->groups == 1 && !matrix->is_column_major && has_runs(&weight->source, weight->scales) &&
         (weight->scales.in_blocks || weight->scales.span % matrix->columns == 0);
}

void qf_column_importance(const QfRoundedWeight *weight, const double *mean_squares, float *out_importance) {
  size_t columns = weight->matrix.columns;
  double mean = 0, largest = 0;
  for (size_t i = 0; i < columns; i++) {
    mean += mean_squares[i] / (double)columns;
    largest = fmax(largest, mean_squares[i]);
  }
  // A column that was quiet on the samples may not be on other data.
  double floor = mean * (weight->has_other_use ? 1 : 0.01);
  for (size_t i = 0; i < columns; i++)
    out_importance[i] = mean > 0 && isfinite(mean) ? (float)((mean_squares[i] + floor) / (largest + floor)) : 1;
}

static void search_blocks(const QfScaleSearch *search, const QfConstantPiece *piece) {
  const float *values = qf_piece_floats(piece);
  size_t span = search->layout.span;
  for (size_t at = 0; at < piece->count; at += search->columns)
    qf_search_block_scales(search->layout.format, values + at, search->importance, search->columns / span, span,
                           (QfFloat16 *)search->out_scales + (piece->first + at) / span);
}

static float search_channel(const QfScaleSearch *search, const float *values, const float *importance, size_t count) {
  return search->balances ? qf_search_balanced_scale(search->layout.format, values, count)
                          : qf_search_channel_scale(search->layout.format, values, importance, count);
}

static void search_runs(const QfScaleSearch *search, const QfConstantPiece *piece) {
  const float *values = qf_piece_floats(piece);
  size_t span = search->layout.span;
  float *next = (float *)search->out_scales + piece->first / span;
  float *repeated = search->importance ? qf_piece_scratch(piece, span * sizeof(float)) : NULL;
  for (size_t at = 0; repeated && at < span; at += search->columns)
    memcpy(repeated + at, search->importance, search->columns * sizeof(float));
  for (size_t at = 0; at < piece->count; at += span) *next++ = search_channel(search, values + at, repeated, span);
}

// The piece is the whole tensor.
static void search_scattered(const QfScaleSearch *search, const QfConstantPiece *piece) {
  const float *values = qf_piece_floats(piece);
  size_t channels = search->layout.count, span = search->layout.span, size = piece->count / channels;
  float *gathered = qf_piece_scratch(piece, size * sizeof(float));
  for (size_t channel = 0; channel < channels; channel++) {
    for (size_t i = 0; i < size; i++) gathered[i] = values[(i / span * channels + channel) * span + i % span];
    ((float *)search->out_scales)[channel] = search_channel(search, gathered, NULL, size);
  }
}

static QfStatus search_piece(void *context, const QfConstantPiece *piece) {
  const QfScaleSearch *search = (const QfScaleSearch *)context + piece->source;
  if (search->layout.in_blocks)
    search_blocks(search, piece);
  else if (has_runs(search->source, search->layout))
    search_runs(search, piece);
  else
    search_scattered(search, piece);
  return QF_OK;
}

QfStatus qf_search_scales(const QfJob *job, const QfScaleSearch *searches, size_t count, const char *progress_label) {
  QfPieceSource *sources = qf_alloc(count, sizeof *sources);
  for (size_t i = 0; i < count; i++) {
    const QfScaleSearch *search = &searches[i];
    if (!search->source) continue;
    size_t whole = has_runs(search->source, search->layout) ? search->layout.span : (size_t)search->source->type.count;
    sources[i] = (QfPieceSource){search->source, search->layout.in_blocks ? search->columns : whole};
  }
  QfStatus status =
      qf_for_each_piece(job, &(QfPieceLoop){progress_label, sources, count, search_piece, (void *)searches});
  free(sources);
  return status;
}

float *qf_read_channel_scales(const QfRoundedWeight *weight) {
  QfArena arena = {0};
  QfQuant quant;
  qf_quant_of(&arena, mlirValueGetType(qf_result(weight->ops.items[0], 0)), &quant);
  float *scales = qf_alloc(quant.count, sizeof *scales);
  for (size_t i = 0; i < quant.count; i++) scales[i] = (float)quant.scales[i];
  qf_arena_free(&arena);
  return scales;
}

static void set_block_scales(QfArena *arena, const QfRoundedWeight *weight, const QfFloat16 *scales) {
  MlirValue first = qf_result(weight->ops.items[0], 0);
  QfTensorType shape = qf_type_of(first);
  shape.shape[shape.rank - 1] /= (int64_t)weight->scales.span;
  MlirType type = qf_tensor_type_get(shape.rank, shape.shape, mlirF16TypeGet(mlirValueGetContext(first)));
  MlirAttribute elements =
      qf_elements_copy(type, scales, qf_scales_size(weight->scales), qf_resource_name(arena, first, "scales"));
  QF_EACH (op, &weight->ops) qf_set_attr(*op, QF_BLOCK_SCALES, elements);
}

static QfStatus set_channel_scales(QfArena *arena, const QfRoundedWeight *weight, const float *scales) {
  double *wide = QF_NEW(arena, double, weight->scales.count);
  for (size_t i = 0; i < weight->scales.count; i++) wide[i] = scales[i];
  QF_EACH (op, &weight->ops) {
    MlirValue value = qf_result(*op, 0);
    QfQuant quant;
    qf_quant_of(arena, mlirValueGetType(value), &quant);
    quant.scales = wide;
    MlirType element;
    QF_TRY(qf_quant_type(mlirValueGetContext(value), &quant, &element));
    MlirType type = qf_with_element(mlirValueGetType(value), element);
    mlirValueSetType(value, type);
    qf_set_attr(*op, "qtype", mlirTypeAttrGet(type));
  }
  return QF_OK;
}

QfStatus qf_set_scales(const QfRoundedWeight *weight, const void *scales) {
  QfArena arena = {0};
  QfStatus status = QF_OK;
  if (weight->scales.in_blocks)
    set_block_scales(&arena, weight, scales);
  else
    status = set_channel_scales(&arena, weight, scales);
  qf_arena_free(&arena);
  return status;
}
