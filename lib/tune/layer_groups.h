// Divides a model into the groups of layers whose precision `tune` chooses.
#ifndef QF_TUNE_LAYER_GROUPS_H
#define QF_TUNE_LAYER_GROUPS_H

#include "recipe/recipe.h"

// An op, known by its first result.
typedef struct {
  int32_t subgraph, index;
  const char *pattern;  // Matches that result's name alone; NULL if the name is of no use for that.
} QfGroupOp;

// The ops that share a weight; or a stretch of ops without weights that leads to one result, such as a layer norm.
typedef struct {
  const char *name, *op;  // Of its first op with weights, or else of the last that computes.
  QF_VEC(QfGroupOp) ops;
  int64_t weight_elements;
} QfLayerGroup;

// A tensor that crosses from one group to others.
typedef struct {
  size_t producer;  // SIZE_MAX for a tensor that no group makes.
  QF_VEC(size_t) consumers;
} QfCrossing;

typedef struct {
  QF_VEC(QfLayerGroup) groups;
  QF_VEC(QfCrossing) crossings;
  QfMap group_by_tensor, crossing_by_tensor;
} QfLayerGroups;

// Leaves out the ops that the recipe's rules pick, and under a scheme with float activations those without weights.
// Everything is copied to the arena.
QfLayerGroups qf_find_layer_groups(QfArena *arena, MlirModule module, const QfRecipe *recipe);
// By a tensor's place in the file. NULL if it has none.
const size_t *qf_group_of_tensor(const QfLayerGroups *model, int32_t subgraph, int32_t index);
const QfCrossing *qf_crossing_of_tensor(const QfLayerGroups *model, int32_t subgraph, int32_t index);

#endif
