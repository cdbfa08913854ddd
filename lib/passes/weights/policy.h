// Whose choices the weight passes make. The policies are data for one planner.
#ifndef QF_PASSES_WEIGHTS_POLICY_H
#define QF_PASSES_WEIGHTS_POLICY_H

#include "ir/pass.h"
#include "recipe/recipe.h"
#include "targets/target.h"

typedef enum { QF_POLICY_CONVERTER, QF_POLICY_RUNTIME } QfPolicyId;

typedef struct {
  const QfTarget *target;  // NULL for the job's.
  // It follows the kernels: scales per channel also behind a dequantize, exact in float32 and with no needless floor;
  // no hybrid form that is misread or slow; and no change to what was quantized already, or to the interface.
  bool follows_runtime;
  bool float16_everywhere;  // Every use of every constant, whatever its size, and clamped.
  bool tidies_constants;    // Merges equal constants, and hoists all to the top of their function.
  bool follows_views;       // A transposed, reshaped or broadcast constant is a weight too.
} QfPolicy;

// By QfPolicyId.
extern const QfPolicy qf_policies[];
// For linalg and TOSA.
extern const QfPolicy qf_upstream_policy;

static inline const QfTarget *qf_policy_target(const QfPolicy *policy, const QfPassRun *run) {
  return policy->target ? policy->target : qf_job_target(run->job);
}

extern const char *const qf_policy_names[];
#define QF_POLICY_OPTION(Type, field)                                   \
  QF_CHOICE_OPTION(Type, field, "policy", "converter", qf_policy_names, \
                   "Make the LiteRT converter's choices, or follow what the runtime's kernels do")

// `{0}` has nothing to free.
typedef struct {
  const QfRecipe *recipe;  // The job's, or `own`.
  QfRecipe own;
} QfPassRecipe;

#define QF_RECIPE_OPTION(Type, field) \
  QF_STRING_OPTION(Type, field, "recipe", NULL, "A recipe, whose rules override the other options", .metavar = "FILE")

// The job's recipe; or else `fallback`, under the rules in the file at `path` if that is not NULL. `out_recipe` must
// not move, and the caller frees its `own`, also after an error.
QfStatus qf_pass_recipe(const QfPassRun *run, QfChoice fallback, const char *path, QfPassRecipe *out_recipe);

#endif
