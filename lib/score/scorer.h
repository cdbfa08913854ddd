// The one scorer: it is fed the outputs of a float model and of a quantized one, sample by sample, and gives the
// scores.
#ifndef QF_SCORE_SCORER_H
#define QF_SCORE_SCORER_H

#include "score/metric.h"
#include "score/scorecard.h"

// What the outputs are judged by. All that it points to must outlive its users.
typedef struct {
  QfMeanings meanings;     // NULL takes every output as plain values.
  const QfLabels *labels;  // May be NULL.
  const QfMetric *metric;  // May be NULL.
  bool loss_is_noise;      // Losses follow the plain SQNR, as they must to serve a budget in dB.
} QfScoring;

// All that it points to must outlive the scorer.
typedef struct {
  const char *names[QF_SIDES];              // Of the models, for messages.
  const QfInterface *interfaces[QF_SIDES];  // The second may be NULL if only `qf_scorer_add_rows` is used.
  const QfModelInputs *inputs;              // What the samples were read for.
  size_t lanes;
  QfScoring scoring;
  size_t sample_count;  // Of the data that the labels are for.
  // An output whose size differs between the models counts as lost, and is no error. The size of a list of
  // detections, for one, depends on the values.
  bool allows_other_sizes;
} QfScorerSetup;

typedef struct QfScorer QfScorer;

// Matches the two models' outputs. The caller destroys the scorer, after an error too.
QfStatus qf_scorer_create(const QfScorerSetup *setup, QfScorer **out_scorer);
// Takes NULL.
void qf_scorer_destroy(QfScorer *scorer);

// Each lane adds what its sample gives, and then ends the sample. Lanes may do so at once, and in any order: the scores
// are the same.
QfStatus qf_scorer_add_runs(QfScorer *scorer, const QfSampleVisit *visit, const QfRun *const runs[QF_SIDES]);
// For a caller that keeps the float model's outputs, and measures the metric itself. `output` was read from `run`. The
// pair needs only its place, its values and its row step.
void qf_scorer_add_rows(QfScorer *scorer, const QfSampleVisit *visit, const QfRun *run, QfOutputPair pair,
                        const QfOutputRows *output);
void qf_scorer_end_sample(QfScorer *scorer, const QfSampleVisit *visit);

// The card lives in the arena. More samples may be added afterwards, unless there is a metric. Fails if the labels fit
// no output.
QfStatus qf_scorer_read(QfScorer *scorer, QfArena *arena, QfScorecard *out_card);

#endif
