// The decisions that embeddings lead to: which other sample lies nearest to each.
#include "score/neighbours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Every pair is compared.
enum { MIN_SAMPLES = 3, MAX_SAMPLES = 256, MAX_WIDTH = 1 << 14 };

typedef struct QfEmbedding {
  uint64_t hash;
  size_t width;
  float *directions;
} Embedding;

void qf_neighbours_add(QfNeighbours *neighbours, uint64_t hash, const float *directions, size_t width) {
  if (width > MAX_WIDTH) return;
  if (!neighbours->items) neighbours->items = qf_alloc(MAX_SAMPLES + 1, sizeof(Embedding));
  Embedding *items = neighbours->items;
  size_t at = 0, size = QF_SIDES * width * sizeof(float);
  while (at < neighbours->count && items[at].hash < hash) at++;
  if (at < neighbours->count && items[at].hash == hash) return;
  memmove(items + at + 1, items + at, (neighbours->count - at) * sizeof *items);
  items[at] = (Embedding){hash, width, memcpy(qf_alloc(1, size), directions, size)};
  if (++neighbours->count > MAX_SAMPLES) free(items[--neighbours->count].directions);
}

static const Embedding *nearest(const QfNeighbours *neighbours, const Embedding *query, size_t side) {
  const Embedding *best = NULL;
  float highest = -INFINITY;
  size_t width = query->width;
  QF_EACH (other, neighbours) {
    if (other == query || other->width != width) continue;
    float cosine = 0;
    for (size_t i = side * width; i < (side + 1) * width; i++) cosine += query->directions[i] * other->directions[i];
    if (cosine > highest) highest = cosine, best = other;
  }
  return best;
}

QfCost qf_neighbours_changed(QfNeighbours *neighbours) {
  if (neighbours->count < MIN_SAMPLES) return (QfCost){.value = NAN};
  double changed = 0, count = (double)neighbours->count;
  QF_EACH (query, neighbours)
    changed += nearest(neighbours, query, QF_ORIGINAL) != nearest(neighbours, query, QF_QUANTIZED);
  double share = changed / count;
  return (QfCost){share, sqrt(share * (1 - share) / count), count};
}

void qf_neighbours_release(QfNeighbours *neighbours) {
  QF_EACH (item, neighbours) free(item->directions);
  free(neighbours->items);
  *neighbours = (QfNeighbours){0};
}
