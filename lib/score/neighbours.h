// The decisions that embeddings lead to: which other sample lies nearest to each.
#ifndef QF_SCORE_NEIGHBOURS_H
#define QF_SCORE_NEIGHBOURS_H

#include "score/scorecard.h"

// Holds the samples with the lowest hashes, which are the same in any order. `{0}` is empty; the caller releases it.
typedef struct {
  struct QfEmbedding *items;
  size_t count;
} QfNeighbours;

// Copies `directions`: the float model's unit vector, and then the quantized one's.
void qf_neighbours_add(QfNeighbours *neighbours, uint64_t hash, const float *directions, size_t width);
// The share of samples whose nearest neighbour changes. NaN if there are too few to choose from.
QfCost qf_neighbours_changed(QfNeighbours *neighbours);
void qf_neighbours_release(QfNeighbours *neighbours);

#endif
