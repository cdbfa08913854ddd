// The one scorer: it is fed the outputs of a float model and of a quantized one, sample by sample, and gives the
// scores.
#ifndef QF_SCORE_SCORER_H
#define QF_SCORE_SCORER_H

#include "samples/labels.h"
#include "score/difference.h"
#include "score/output_rows.h"

// Pairs are for the float model and then the quantized one.
enum { QF_ORIGINAL, QF_QUANTIZED, QF_SIDES };

// What is measured besides the differences of the values. A softmax of every row takes time.
typedef enum {
  QF_MEASURE_VALUES,            // Nothing.
  QF_MEASURE_TOKEN_DIVERGENCE,  // The KL divergence of each row of a language model's logits.
  QF_MEASURE_PREDICTIONS,       // Agreement, and for rows with an answer accuracy, perplexity and KL divergence.
} QfMeasures;

// All that it points to must outlive the scorer.
typedef struct {
  const char *names[QF_SIDES];              // Of the models, for messages.
  const QfInterface *interfaces[QF_SIDES];  // The second may be NULL if only `qf_scorer_add_pair` is used.
  const QfModelInputs *inputs;              // What the samples were read for.
  size_t lanes;
  QfMeasures measures;
  const QfLabels *labels;  // May be NULL.
  size_t sample_count;     // Of the data that the labels are for.
  // An output whose size differs between the models counts as lost, and is no error. The size of a list of
  // detections, for one, depends on the values.
  bool allows_other_sizes;
} QfScorerSetup;

typedef struct {
  double sqnr;       // In dB. +inf if all values are equal, -inf if one was lost.
  double sure_sqnr;  // The same, less a margin for the luck of the samples.
  // Adds up, roughly, over independent causes: the KL divergence where it was measured, else the ratio of noise to
  // signal. Finite.
  double loss;
} QfScore;

// A figure that does not apply, or was not measured, is NaN.
typedef struct {
  const char *signature, *name;
  QfDifference difference;
  QfScore score;
  double top1_agreement;
  double accuracy[QF_SIDES];
  double perplexity[QF_SIDES];
  double kl_divergence;  // In nats, for each prediction.
} QfOutputScore;

typedef struct {
  size_t samples;
  QF_VEC(QfOutputScore) outputs;  // Those that had values, in the float model's order.
  const QfOutputScore *worst;     // By SQNR; NULL if there is none.
  QfScore score;                  // The lowest SQNRs of the outputs, and the sum of their losses.
} QfScorecard;

typedef struct QfScorer QfScorer;

// Matches the two models' outputs. The caller destroys the scorer, after an error too.
QfStatus qf_scorer_create(const QfScorerSetup *setup, QfScorer **out_scorer);
// Takes NULL.
void qf_scorer_destroy(QfScorer *scorer);

// Rows of one output of both models.
typedef struct {
  size_t entry, position;  // In the float model.
  const float *values[QF_SIDES];
  size_t rows, classes;
  bool is_real;
  QfAnswers answers;
} QfOutputPair;

// Each lane adds what its sample gives, and then ends the sample. Lanes may do so at once, and in any order: the scores
// are the same.
QfStatus qf_scorer_add_runs(QfScorer *scorer, const QfSampleVisit *visit, const QfRun *const runs[QF_SIDES]);
void qf_scorer_add_pair(QfScorer *scorer, const QfSampleVisit *visit, const QfOutputPair *pair);
void qf_scorer_end_sample(QfScorer *scorer, const QfSampleVisit *visit);

// The card lives in the arena. Fails if the labels fit no output.
QfStatus qf_scorer_read(QfScorer *scorer, QfArena *arena, QfScorecard *out_card);

#endif
