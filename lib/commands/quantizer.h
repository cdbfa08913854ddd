// What `quantize` and `tune` share: a model with its samples and statistics, ready to be written under any recipe.
#ifndef QF_COMMANDS_QUANTIZER_H
#define QF_COMMANDS_QUANTIZER_H

#include "commands/model_file.h"
#include "commands/pipeline.h"
#include "commands/summary.h"
#include "score/scorer.h"

typedef struct {
  const char *model, *output;
  QfRecipeFlags recipe;
  int target;
  const char *calibration, *stats;
  bool self_calibrate;
  QfStaticOptions statics;
  QfRunnerOptions runner;
  int64_t threads;
} QfQuantizerOptions;

static inline bool qf_has_samples(const QfQuantizerOptions *given) {
  return given->calibration || given->self_calibrate;
}

// All but the recipe's file and `stats`, which only `quantize` takes.
extern const QfOption qf_quantizer_options[];

typedef struct {
  const QfQuantizerOptions *given;
  QfRecipe recipe;  // From the flags.
  QfModelFile model;
  QfModelOutput files;  // Of -o.
  QfOutput *output;     // Takes the model for them; not yet written.
  QfRunner *runner;     // On the samples; NULL if there are none.
  QfLabels labels;
  QfScoring scoring;  // With the runner.
  QfScorecard card;   // Of the check.
  // With the threads, the statistics if they are needed, and the runner if int4 is. `qf_quantizer_write` adds the
  // recipe and the report.
  QfPipeline pipeline;
} QfQuantizer;

// What a caller will judge the outputs by, which may tell how they are used. `{0}` is nothing.
typedef struct {
  const char *labels;  // The file.
  bool needs_classes;
} QfJudging;

// Checks the flags, opens the files, and calibrates if the recipe needs that. `out_quantizer` must not move; the caller
// closes it, also after an error.
QfStatus qf_quantizer_open(const QfQuantizerOptions *given, const QfConsole *console, QfJudging judging,
                           QfQuantizer *out_quantizer);
void qf_quantizer_close(QfQuantizer *quantizer);

// Of the samples or the statistics, if either is used. It lives as long as the quantizer.
QfStatus qf_quantizer_account(QfQuantizer *quantizer, QfSampleAccount *out_account);
// Writes the model, or the whole bundle, to an empty output.
QfStatus qf_quantizer_write(const QfQuantizer *quantizer, const QfRecipe *recipe, QfReport *report, QfOutput *output);
// For an imported model, the float one or a result. The caller destroys the program.
QfStatus qf_quantizer_program(const QfModelFile *model, QfProgram **out_program);
// Puts the files of -o in place, and says in the summary what they need on a board.
QfStatus qf_quantizer_commit(QfQuantizer *quantizer, QfSummary *summary);
// Runs what was written beside the float model on a few samples, and puts the result in the summary. Warns if it is
// poor, and fails if it cannot run. It runs on the target's runtime, if that is installed.
QfStatus qf_quantizer_check(QfQuantizer *quantizer, const QfOutput *output, QfSummary *summary);

#endif
