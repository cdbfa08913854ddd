// Searches for the recipe with the fewest raised layers that meets a budget.
#ifndef QF_TUNE_TUNE_H
#define QF_TUNE_TUNE_H

#include "score/baseline.h"
#include "tune/layer_groups.h"

typedef enum {
  QF_BUILD_ONE_GROUP,  // Almost all float, so inputs and outputs stay float whatever was asked.
  QF_BUILD_DRAFT,      // As it will be written, short of slow refinements.
  QF_BUILD_FINAL,      // Asked for once, and only if the budget is met.
} QfBuildKind;

typedef struct {
  MlirModule module;  // The float model. Only read.
  const QfProgram *original;
  QfRunner *runner;
  const QfRecipe *recipe;           // The lowest precision, and the user's rules, which outrank the search's.
  double min_sqnr;                  // NaN for none.
  uint64_t max_size;                // 0 for none.
  bool allows_int16, allows_float;  // As the activations of raised groups.
  // Quantizes the model. The caller of this function destroys the program.
  QfStatus (*build)(void *context, const QfRecipe *recipe, QfBuildKind kind, QfProgram **out_program,
                    uint64_t *out_size);
  void *context;
} QfTuning;

typedef struct {
  const QfLayerGroup *group;
  QfSchemeId scheme;
  double sqnr;  // At the outputs, with this group alone at the lowest precision; NaN if it was not measured.
} QfRaisedGroup;

// `{0}` is empty.
typedef struct {
  QfArena arena;
  bool is_met;  // If not, the rest describes the best model that was found.
  QfRecipe recipe;
  uint64_t size;
  double search_sqnr, held_out_sqnr;  // The second is NaN if there is only one sample.
  size_t search_samples, held_out_samples;
  QF_VEC(QfRaisedGroup) raised;  // The most harmful first.
  size_t group_count, trials;
} QfTuned;

// A budget that cannot be met is no error here. The caller frees the result, after an error too.
QfStatus qf_tune(const QfTuning *tuning, QfTuned *out_tuned);
void qf_tuned_free(QfTuned *tuned);

#endif
