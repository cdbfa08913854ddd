// Divides a model into the groups of layers whose precision `tune` chooses.
#ifndef QF_TUNE_LAYER_GROUPS_H
#define QF_TUNE_LAYER_GROUPS_H

#include "recipe/recipe.h"

// The ops that share a weight; or a stretch of ops without weights that leads to one result, such as a layer norm.
typedef struct {
  const char *name, *op;  // Of its first op with weights, or else of the last that computes.
  QF_VEC(QfRule) rules;   // They pick its ops, and lack only the choice.
  int64_t weight_elements;
} QfLayerGroup;

// A tensor that crosses from one group to others.
typedef struct {
  size_t producer;
  QF_VEC(size_t) consumers;
} QfCrossing;

typedef struct {
  QF_VEC(QfLayerGroup) groups;
  QF_VEC(QfCrossing) crossings;
  double multiplications;  // By weights, in one run; an estimate.
} QfLayerGroups;

// Leaves out the ops that the recipe's rules pick, and under a scheme with float activations those without weights.
// Everything is copied to the arena.
QfLayerGroups qf_find_layer_groups(QfArena *arena, MlirModule module, const QfRecipe *recipe);

#endif
