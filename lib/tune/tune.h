// Searches for the recipe with the fewest raised layers that meets a budget.
#ifndef QF_TUNE_TUNE_H
#define QF_TUNE_TUNE_H

#include "score/baseline.h"
#include "score/budget.h"
#include "tune/layer_groups.h"

// A model that is ready to run. It belongs to whoever made it.
typedef struct {
  const char *name;
  const QfProgram *program;
  QfBytes bytes;  // Of the .tflite that the samples go through.
  const QfMappedFile *file;
  uint64_t size;        // Of the whole file.
  bool runs_elsewhere;  // Not in LiteRT on the CPU, where the drafts do.
} QfRunnableModel;

typedef struct {
  MlirModule module;  // The float model. Only read.
  QfRunnableModel original;
  QfRunner *runner;
  const QfRecipe *recipe;  // The lowest precision, and the user's rules, which outrank the search's.
  QfScoring scoring;
  QfBudget budget;
  uint64_t max_size;             // 0 for none.
  bool allows[QF_SCHEME_COUNT];  // For raised groups.
  bool wants_curve;              // Worth a few trials that the search does not need.
  // Quantizes the model, which stays valid until the next call. The last final one is what the user gets.
  QfStatus (*build)(void *context, const QfRecipe *recipe, bool is_final, QfRunnableModel *out_model);
  void *context;
} QfTuning;

typedef struct {
  const QfLayerGroup *group;
  QfSchemeId scheme;
  double sqnr;  // An estimate for the outputs, with this group alone at the lowest precision.
} QfRaisedGroup;

// A model that was tried.
typedef struct {
  uint64_t size;
  size_t raised;  // Groups.
  QfScorecard card;
  bool is_chosen;
} QfCurvePoint;

// `{0}` is empty.
typedef struct {
  QfArena arena;
  QfBaseline *baseline;  // Holds the cards.
  bool is_met;           // If not, the rest describes the best model that was found.
  QfRecipe recipe;
  uint64_t size;
  QfScorecard cards[QF_SAMPLE_SETS];  // That of the held-out samples may have none.
  QF_VEC(QfRaisedGroup) raised;       // The most harmful first.
  QF_VEC(QfCurvePoint) curve;
  size_t group_count, trials;
} QfTuned;

// A budget that cannot be met is no error here. The caller frees the result, after an error too.
QfStatus qf_tune(const QfTuning *tuning, QfTuned *out_tuned);
void qf_tuned_free(QfTuned *tuned);

#endif
