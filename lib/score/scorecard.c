// The verdict on an output, and on a model.
#include "score/scorecard.h"

#include <math.h>

const char *const qf_verdict_names[] = {"good", "degraded", "broken"};

typedef struct {
  double degraded, broken;  // Above the first, and from the second on.
} Limits;

// In dB, negated so that less is better. At 10 dB the error is a third of the signal.
static const Limits noise_limits = {-QF_GOOD_SCORE, -10};
// Ratios to the float model's.
static const Limits perplexity_limits = {1.1, 2};
static const Limits changed_limits = {0.1, 0.5};

static QfVerdict grade(double cost, Limits limits) {
  return cost >= limits.broken ? QF_BROKEN : cost > limits.degraded ? QF_DEGRADED : QF_GOOD;
}

// The divergence is the logarithm of the rise in perplexity on text that the float model would write.
static QfVerdict grade_language_model(const QfOutputScore *output) {
  double rise = output->perplexity[QF_QUANTIZED] / output->perplexity[QF_ORIGINAL];
  return grade(fmax(rise, exp(output->costs[QF_DIVERGENCE].value)), perplexity_limits);
}

QfVerdict qf_output_verdict(const QfOutputScore *output) {
  if (output->difference.lost) return QF_BROKEN;
  if (output->meaning->is_language_model && !isnan(output->costs[QF_DIVERGENCE].value))
    return grade_language_model(output);
  QfVerdict by_score = grade(-output->score, noise_limits);
  // Near ties flip at any precision, and neighbours are mostly such ties. So only what is beyond luck counts.
  QfCost changed = output->costs[QF_CHANGED_SHARE];
  if (isnan(changed.value) || output->meaning->use == QF_USE_COSINE) return by_score;
  if (!output->is_real) return QF_MIN(by_score, grade(changed.value, changed_limits));
  return QF_MAX(by_score, grade(changed.value - 2 * qf_share_error(changed), changed_limits));
}

void qf_scorecard_sum_up(QfScorecard *card) {
  card->sqnr = card->score = INFINITY;
  QF_EACH (output, &card->outputs) {
    const QfOutputScore *worst = card->worst;
    if (!worst || output->verdict > worst->verdict ||
        (output->verdict == worst->verdict && output->score < worst->score))
      card->worst = output;
    card->sqnr = fmin(card->sqnr, output->sqnr);
    card->score = fmin(card->score, output->score);
    card->loss += output->loss;
  }
}

const QfOutputScore *qf_costliest_output(const QfScorecard *card, QfCostKind kind) {
  const QfOutputScore *worst = NULL;
  QF_EACH (output, &card->outputs) {
    double cost = output->costs[kind].value;
    if (!isnan(cost) && (!worst || cost > worst->costs[kind].value)) worst = output;
  }
  return worst;
}
