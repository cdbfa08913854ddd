// What the scorer gives: figures for each output, and the verdict that follows from them.
#ifndef QF_SCORE_SCORECARD_H
#define QF_SCORE_SCORECARD_H

#include "score/difference.h"
#include "score/meanings.h"

// What a budget can limit. For each, less is better.
typedef enum {
  QF_NOISE_RATIO,    // Of the values as they are; the SQNR is its inverse.
  QF_CHANGED_SHARE,  // Of the decisions.
  QF_DIVERGENCE,     // KL, in nats for each decision.
  QF_ACCURACY_DROP,  // As a share of the labelled rows.
  QF_COSTS,
} QfCostKind;

typedef struct {
  double value;  // NaN if it does not apply to the output.
  double error;  // The standard error, from how the samples differ.
  double count;  // Of the decisions or rows that it is the mean of.
} QfCost;

// The standard error of a share, which counts one more miss, since a few samples may show none by luck.
static inline double qf_share_error(QfCost cost) { return cost.error + 1 / cost.count; }

// In dB. The error is then a tenth of the signal.
#define QF_GOOD_SCORE 20.0

typedef enum { QF_GOOD, QF_DEGRADED, QF_BROKEN } QfVerdict;
extern const char *const qf_verdict_names[];

// A figure that does not apply is NaN. Decibels are +inf if all values are equal, and -inf if one was lost.
typedef struct {
  const char *signature, *name;
  size_t entry, position;
  const QfMeaning *meaning;
  bool is_real;
  QfDifference difference;
  double sqnr;
  double score;  // The SQNR of what the application reads: probabilities, directions, or the worst part.
  QfOutputParts parts;
  QfCost costs[QF_COSTS];
  // These four are of any rows that have a best value or an answer, whatever they mean.
  double top1_agreement, kl_divergence;
  double accuracy[QF_SIDES];
  double perplexity[QF_SIDES];
  double loss;  // Adds up, roughly, over independent causes. Finite.
  QfVerdict verdict;
} QfOutputScore;

typedef struct {
  size_t samples;
  QF_VEC(QfOutputScore) outputs;  // Those that had values, in the float model's order.
  const QfOutputScore *worst;     // By verdict and then score; NULL if there is none.
  double sqnr, score;             // The lowest of the outputs'.
  double loss;                    // The sum of theirs.
  double metric[QF_SIDES];        // The user's; NaN if there is none.
} QfScorecard;

QfVerdict qf_output_verdict(const QfOutputScore *output);
static inline QfVerdict qf_verdict(const QfScorecard *card) { return card->worst ? card->worst->verdict : QF_GOOD; }
// Sets what follows from the outputs.
void qf_scorecard_sum_up(QfScorecard *card);
// The output with the highest cost of the kind; NULL if it applies to none.
const QfOutputScore *qf_costliest_output(const QfScorecard *card, QfCostKind kind);

#endif
