// Scores many quantized forms of one model against its outputs, which are computed once.
#ifndef QF_SCORE_JUDGE_H
#define QF_SCORE_JUDGE_H

#include "execute/runner.h"

// The samples are divided by their hashes, so their order does not matter.
typedef enum {
  QF_PROBE_SAMPLES,     // A few of the next.
  QF_SEARCH_SAMPLES,    // Three in four.
  QF_HELD_OUT_SAMPLES,  // The others.
  QF_SAMPLE_SETS,
} QfSampleSet;

typedef struct {
  double sqnr;       // Of the worst output, in dB.
  double sure_sqnr;  // The same, less a margin for the luck of the samples.
  // Adds up, roughly, over independent causes: the outputs' ratios of noise to signal, or a language model's KL
  // divergence. Finite.
  double loss;
} QfScore;

typedef struct QfJudge QfJudge;

// Runs the float program. It and the runner must outlive the judge, which the caller destroys. `probe_samples` is for
// each signature.
QfStatus qf_judge_create(QfRunner *runner, const QfProgram *original, size_t probe_samples, bool by_divergence,
                         QfJudge **out_judge);
// Takes NULL.
void qf_judge_destroy(QfJudge *judge);

size_t qf_judge_sample_count(const QfJudge *judge, QfSampleSet set);
// `label` is the progress bar's. The set must have samples.
QfStatus qf_judge_score(QfJudge *judge, const QfProgram *program, QfSampleSet set, const char *label,
                        QfScore *out_score);

#endif
