// Keeps the float model's outputs on sets of samples, so that many quantized forms can be scored against them.
#ifndef QF_SCORE_BASELINE_H
#define QF_SCORE_BASELINE_H

#include "score/scorer.h"

// The samples are divided by their hashes, so their order does not matter.
typedef enum {
  QF_SCREENING_SAMPLES,  // A few of the next.
  QF_SEARCH_SAMPLES,     // Three in four.
  QF_HELD_OUT_SAMPLES,   // The others.
  QF_SAMPLE_SETS,
} QfSampleSet;

typedef struct QfBaseline QfBaseline;

// Runs the float program. It and the runner must outlive the baseline, which the caller destroys. `screening_samples`
// is for each signature. The measures are not QF_MEASURE_PREDICTIONS, since only some rows of a large output are kept.
QfStatus qf_baseline_create(QfRunner *runner, const QfProgram *original, size_t screening_samples, QfMeasures measures,
                            QfBaseline **out_baseline);
// Takes NULL.
void qf_baseline_destroy(QfBaseline *baseline);

size_t qf_baseline_sample_count(const QfBaseline *baseline, QfSampleSet set);
// `label` is the progress bar's. The set must have samples.
QfStatus qf_baseline_score(QfBaseline *baseline, const QfProgram *program, QfSampleSet set, const char *label,
                           QfScore *out_score);

#endif
