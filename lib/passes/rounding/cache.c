// Keeps compensated weights from one run of the pipeline for the next, which has another module.
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "passes/rounding/compensation.h"
#include "passes/rounding/scales.h"

static uint64_t form_key(const QfRoundedWeight *weight) {
  uint64_t parts[] = {(uint64_t)weight->scales.format->bits,
                      weight->scales.span,
                      weight->scales.count,
                      weight->scales.in_blocks,
                      weight->matrix.outputs,
                      qf_can_shift_biases(weight),
                      0};
  if (!qf_gets_new_scales(weight)) {
    float *scales = qf_read_channel_scales(weight);
    parts[QF_COUNT(parts) - 1] = XXH3_64bits(scales, qf_scales_size(weight->scales));
    free(scales);
  }
  return XXH3_64bits(parts, sizeof parts);
}

static QfStatus hash_piece(void *context, const QfConstantPiece *piece) {
  _Atomic uint64_t *sums = context;
  sums[piece->source] += XXH3_64bits_withSeed(qf_piece_floats(piece), piece->count * sizeof(float), piece->first);
  return QF_OK;
}

QfStatus qf_compensation_keys(const QfJob *job, const QfRoundedWeight *weights, size_t count, uint64_t *out_keys) {
  QfPieceSource *sources = qf_alloc(count, sizeof *sources);
  _Atomic uint64_t *sums = qf_alloc(count, sizeof *sums);
  for (size_t i = 0; i < count; i++) sources[i] = (QfPieceSource){&weights[i].source, 1};
  QfStatus status = qf_for_each_piece(job, &(QfPieceLoop){NULL, sources, count, hash_piece, (void *)sums});
  for (size_t i = 0; i < count; i++) out_keys[i] = sums[i] + form_key(&weights[i]);
  free((void *)sums);
  free(sources);
  return status;
}

void qf_compensation_cache_add(QfCompensationCache *cache, uint64_t key, const QfRoundedWeight *weight,
                               const QfCompensated *result) {
  if (qf_map_get(&cache->by_content, key)) return;
  QfArena *arena = &cache->arena;
  QfCompensated copy = {qf_arena_copy(arena, result->scales, qf_scales_size(weight->scales)),
                        qf_arena_copy(arena, result->bytes, qf_rounded_size(weight)),
                        qf_arena_copy(arena, result->shifts, weight->matrix.outputs * sizeof(double))};
  qf_map_put(arena, &cache->by_content, key, qf_arena_copy(arena, &copy, sizeof copy));
}
