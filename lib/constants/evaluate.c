// The one evaluator of weights: makes their stored bytes piece by piece, for a file or for memory.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "constants/deferred.h"
#include "constants/pieces.h"

// Pieces start on a byte, on a block, and on a row that is rounded as a whole.
static size_t granule_of(const QfWeight *weight) {
  if (weight->conversion == QF_TO_BLOCKS) return weight->blocks.size;
  if (weight->has_late_scales) return weight->grid.inner;
  return weight->grid.balance.taps ? qf_balanced_row_size(weight->grid.balance) * (8 / weight->bits) : 8;
}

static void round_rows(const QfWeight *weight, const QfConstantPiece *piece, int8_t *out) {
  size_t size = weight->grid.inner, first = piece->first / size;
  uint8_t *scales = weight->out_late_scales ? weight->out_late_scales + first * sizeof(float) : NULL;
  qf_scale_and_round_rows(&weight->grid, qf_piece_floats(piece), piece->count / size, out, scales);
}

static bool is_stored_as_is(const QfWeight *weight) {
  const QfConstant *source = &weight->source;
  return weight->conversion == QF_AS_STORED && !source->splat && !qf_is_derived(source) && source->type.bits != 1 &&
         (source->packed || source->type.bits >= 8);
}

// Spells out a splat, or the booleans or sub-byte integers of a dense attribute.
static void expand(const QfWeight *weight, const QfConstantPiece *piece, uint8_t *out) {
  const QfConstant *source = &weight->source;
  if (source->type.bits >= 8) {
    for (size_t i = 0; i < piece->count; i++) memcpy(out + i * source->size, source->data, source->size);
    return;
  }
  int8_t *levels = qf_alloc(piece->count, 1);
  for (size_t i = 0; i < piece->count; i++) levels[i] = (int8_t)qf_constant_int(source, (int64_t)(piece->first + i));
  qf_pack(levels, piece->count, weight->bits, out);
  free(levels);
}

static QfBytes evaluate(const QfWeight *weight, const QfConstantPiece *piece) {
  size_t size = qf_packed_size(piece->count, weight->bits);
  if (is_stored_as_is(weight)) return (QfBytes){weight->source.data + qf_packed_size(piece->first, weight->bits), size};
  if (weight->conversion == QF_AS_STORED && qf_is_derived(&weight->source))
    return (QfBytes){(const uint8_t *)qf_piece_floats(piece), size};
  void *out = qf_piece_scratch(piece, size);
  const QfBlocks *blocks = &weight->blocks;
  switch (weight->conversion) {
    case QF_AS_STORED:
      expand(weight, piece, out);
      break;
    case QF_TO_GRID:
      if (weight->has_late_scales)
        round_rows(weight, piece, out);
      else
        qf_round_to_grid(&weight->grid, qf_piece_floats(piece), piece->first, piece->count, out);
      break;
    case QF_TO_BLOCKS:
      qf_round_to_blocks(qf_weight_format((int)weight->bits), qf_piece_floats(piece),
                         blocks->scales + piece->first / blocks->size, piece->count / blocks->size, blocks->size,
                         weight->grid.balance.taps, out);
      break;
    case QF_TO_FLOAT16:
      qf_float16_from_floats(qf_piece_floats(piece), piece->count, out);
      break;
  }
  return (QfBytes){out, size};
}

typedef struct {
  const QfPlacedWeight *weights;
  QfOutput *output;
} Writer;

static QfStatus write_piece(void *context, const QfConstantPiece *piece) {
  const Writer *writer = context;
  const QfPlacedWeight *placed = &writer->weights[piece->source];
  QfBytes bytes = evaluate(placed->weight, piece);
  uint64_t offset = placed->offset + qf_packed_size(piece->first, placed->weight->bits);
  return qf_output_write_at(writer->output, offset, bytes.data, bytes.size);
}

// Claiming the blocks at once is faster than having each write claim its own. If it fails, the writes say why.
static void reserve_space(const QfPlacedWeight *weights, size_t count, QfOutput *output) {
  uint64_t begin = UINT64_MAX, end = 0;
  for (size_t i = 0; i < count; i++) {
    begin = QF_MIN(begin, weights[i].offset);
    end = QF_MAX(end, weights[i].offset + weights[i].weight->size);
  }
  if (end > begin && end - begin > 1 << 20)
    fallocate(qf_output_descriptor(output), FALLOC_FL_KEEP_SIZE, (off_t)begin, (off_t)(end - begin));
}

QfStatus qf_weights_write(const QfJob *job, const QfPlacedWeight *weights, size_t count, QfOutput *output) {
  QfPieceSource *sources = qf_alloc(count, sizeof *sources);
  for (size_t i = 0; i < count; i++)
    sources[i] = (QfPieceSource){&weights[i].weight->source, granule_of(weights[i].weight)};
  reserve_space(weights, count, output);
  Writer writer = {weights, output};
  QfStatus status = qf_for_each_piece(job, &(QfPieceLoop){"Writing weights", sources, count, write_piece, &writer});
  free(sources);
  return status;
}

typedef struct {
  const QfWeight *weight;
  void *out;
} Reader;

static QfStatus read_pieces(const QfJob *job, Reader reader, QfStatus (*visit)(void *, const QfConstantPiece *)) {
  QfPieceSource source = {&reader.weight->source, granule_of(reader.weight)};
  return qf_for_each_piece(job, &(QfPieceLoop){NULL, &source, 1, visit, &reader});
}

static QfStatus read_bytes(void *context, const QfConstantPiece *piece) {
  const Reader *reader = context;
  QfBytes bytes = evaluate(reader->weight, piece);
  memcpy((uint8_t *)reader->out + qf_packed_size(piece->first, reader->weight->bits), bytes.data, bytes.size);
  return QF_OK;
}

QfStatus qf_weight_read(const QfJob *job, const QfWeight *weight, void *out) {
  return read_pieces(job, (Reader){weight, out}, read_bytes);
}

// A view of evaluated bytes, so that their elements can be read like a constant's.
static QfConstant view_of(const QfWeight *weight, QfBytes bytes) {
  QfElementKind kind = weight->source.type.kind;
  if (weight->grid.channels) kind = weight->grid.min < 0 ? QF_ELEMENT_INT : QF_ELEMENT_UINT;
  return (QfConstant){.type = {.kind = kind, .bits = (int)weight->bits},
                      .data = bytes.data,
                      .size = bytes.size,
                      .packed = weight->bits < 8};
}

static double real_value(const QfWeight *weight, size_t index, double stored) {
  const QfGrid *grid = &weight->grid;
  if (weight->blocks.size) return stored * qf_float16_to_float(weight->blocks.scales[index / weight->blocks.size]);
  if (!grid->channels) return stored;
  size_t channel = index / grid->inner % grid->channels;
  return (stored - (grid->zero_points ? (double)grid->zero_points[channel] : 0)) * (float)grid->scales[channel];
}

static QfStatus read_floats(void *context, const QfConstantPiece *piece) {
  const Reader *reader = context;
  QfConstant stored = view_of(reader->weight, evaluate(reader->weight, piece));
  float *out = (float *)reader->out + piece->first;
  for (size_t i = 0; i < piece->count; i++)
    out[i] = (float)real_value(reader->weight, piece->first + i, qf_constant_float(&stored, (int64_t)i));
  return QF_OK;
}

QfStatus qf_weight_read_floats(const QfJob *job, const QfWeight *weight, float *out) {
  return read_pieces(job, (Reader){weight, out}, read_floats);
}
