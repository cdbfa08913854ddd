// Which scheme applies to which op. Flags, recipe files and `tune` all become rules here.
#ifndef QF_RECIPE_RECIPE_H
#define QF_RECIPE_RECIPE_H

#include "ir/ops.h"
#include "recipe/scheme.h"
#include "support/map.h"

enum { QF_DEFAULT_MIN_ELEMENTS = 1024, QF_DEFAULT_BLOCK_SIZE = 32 };

typedef struct {
  QfSchemeId scheme;
  bool per_tensor;
  int64_t block_size;    // Of dynamic-int4; 0 is one scale per channel.
  int64_t min_elements;  // The smallest weight to quantize, where activations stay float.
} QfChoice;

// A rule picks the ops that meet all of its conditions.
typedef struct {
  const char *pattern;   // A PCRE2 pattern that is found in the name of a result; NULL for any.
  bool pattern_weights;  // Or in the name of a constant operand.
  bool pattern_joined;   // In the results' names, each followed by a semicolon, as in AI Edge Quantizer.
  const char *op;        // "CONV_2D", "conv_2d", "tfl.conv_2d" or a custom op's code; NULL for any.
  bool by_index;         // The op's first result is this tensor of the imported file:
  int32_t subgraph, tensor;
  QfChoice choice;
  const char *flag;            // What the user typed, for the warning if the rule picks no op; NULL for no warning.
  struct QfPattern *compiled;  // Set by `qf_recipe_add`.
} QfRule;

// The last rule that picks an op decides. Start from `{.fallback = qf_default_choice(scheme)}`.
typedef struct QfRecipe {
  QfChoice fallback;     // For an op that no rule picks.
  QF_VEC(QfRule) rules;  // Read them freely; add them only with `qf_recipe_add`.
  QfArena arena;
  QfMap by_index;          // From (subgraph, tensor) to the last rule that has no other condition.
  QF_VEC(size_t) general;  // All other rules.
} QfRecipe;

QfChoice qf_default_choice(QfSchemeId scheme);
// 32, 64, 128, 256, or 0.
bool qf_is_block_size(int64_t size);
// Copies the strings. A wrong pattern is a usage error.
QfStatus qf_recipe_add(QfRecipe *recipe, QfRule rule);
void qf_recipe_free(QfRecipe *recipe);

// A pattern that matches these names and no others, in printable ASCII. It lives in the arena.
const char *qf_pattern_of_names(QfArena *arena, const char *const *names, size_t count);

// `subgraph` is the position of the op's function.
bool qf_rule_picks(const QfRule *rule, MlirOperation op, int32_t subgraph);
QfChoice qf_recipe_choose(const QfRecipe *recipe, MlirOperation op, int32_t subgraph);
// Whether any op may get integer activations.
bool qf_recipe_needs_stats(const QfRecipe *recipe);
bool qf_recipe_has_low_bits(const QfRecipe *recipe);

#endif
