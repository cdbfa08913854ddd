// What is counted of one output, and the figures that follow from it. A new measure is added here.
#include "score/tally.h"

#include <math.h>
#include <stdlib.h>

#include "execute/token_source.h"

#define WORST_LOSS 1e6
// In standard errors. Where a few samples hold most of the error, a small set tends to understate it.
#define LUCK_MARGIN 3

// A negative answer adds no cross-entropy.
static void add_softmaxes(double *sums, const float *const rows[QF_SIDES], size_t classes, int64_t answer) {
  double totals[QF_SIDES], entropies[QF_SIDES];
  for (int side = 0; side < QF_SIDES; side++) {
    totals[side] = qf_log_sum_exp(rows[side], classes);
    entropies[side] = answer < 0 ? 0 : totals[side] - rows[side][answer];
  }
  double kl = qf_kl_divergence(rows[0], totals[0], rows[1], totals[1], classes);
  if (!isfinite(entropies[0] + entropies[1] + kl)) {
    sums[QF_SUM_FAILED_SOFTMAXES]++;
    return;
  }
  sums[QF_SUM_SOFTMAXES]++;
  for (int side = 0; side < QF_SIDES; side++) sums[QF_SUM_CROSS_ENTROPY + side] += entropies[side];
  sums[QF_SUM_KL] += kl;
}

static void add_prediction(double *sums, const float *const rows[QF_SIDES], size_t classes, int64_t answer) {
  size_t picks[QF_SIDES] = {qf_argmax(rows[0], classes), qf_argmax(rows[1], classes)};
  sums[QF_SUM_ROWS]++;
  sums[QF_SUM_AGREED] += picks[0] == picks[1];
  sums[QF_SUM_BEYOND_CLASSES] += answer >= (int64_t)classes;
  if (answer < 0 || answer >= (int64_t)classes) return;
  sums[QF_SUM_ANSWERED]++;
  for (int side = 0; side < QF_SIDES; side++) sums[QF_SUM_CORRECT + side] += picks[side] == (size_t)answer;
  add_softmaxes(sums, rows, classes, answer);
}

static bool has_negative(const float *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i] < 0) return true;
  }
  return false;
}

void qf_sample_tally_add(QfSampleTally *tally, const QfScorerSetup *setup, const QfOutputPair *pair) {
  const QfAnswers *answers = &pair->answers;
  size_t classes = pair->classes, count = pair->rows * classes;
  qf_difference_add(&tally->difference, pair->values[0], pair->values[1], count);
  bool predicts = setup->measures == QF_MEASURE_PREDICTIONS && classes > 1 && pair->is_real;
  bool diverges = setup->measures == QF_MEASURE_TOKEN_DIVERGENCE && (answers->tokens || answers->has_next_token);
  for (size_t row = 0; (predicts || diverges) && row < pair->rows; row++) {
    const float *const rows[QF_SIDES] = {pair->values[0] + row * classes, pair->values[1] + row * classes};
    if (predicts) add_prediction(tally->sums, rows, classes, qf_answer_for_row(answers, row, pair->rows, classes));
    if (diverges) add_softmaxes(tally->sums, rows, classes, -1);
  }
  if (setup->measures != QF_MEASURE_PREDICTIONS) return;
  tally->sums[QF_SUM_NEGATIVE_RUNS] += has_negative(pair->values[QF_ORIGINAL], count);
  tally->sums[QF_SUM_UNANSWERED_RUNS] += !answers->labels && !answers->tokens && setup->inputs != &qf_token_inputs;
  if (tally->sums[QF_SUM_BEYOND_CLASSES]) tally->too_few_classes = QF_MAX(tally->too_few_classes, classes);
}

void qf_tally_add(QfArena *arena, QfTally *tally, uint64_t hash, const QfSampleTally *sample) {
  if (!tally->sums.count) tally->sums = qf_exact_sums(QF_ROW_SUMS);
  qf_exact_sums_add(&tally->sums, sample->sums);
  tally->too_few_classes = QF_MAX(tally->too_few_classes, sample->too_few_classes);
  QF_PUSH(arena, &tally->samples, (QfSampleDifference){hash, sample->difference});
}

static int compare_hashes(const void *a, const void *b) {
  const QfSampleDifference *first = a, *second = b;
  return (first->hash > second->hash) - (first->hash < second->hash);
}

// In the order of the samples' hashes, so the sums are always the same.
static QfDifference total_difference(QfTally *tally) {
  qsort(tally->samples.items, tally->samples.count, sizeof *tally->samples.items, compare_hashes);
  QfDifference total = {0};
  QF_EACH (sample, &tally->samples) qf_difference_merge(&total, &sample->difference);
  return total;
}

static QfScore score_of(const QfTally *tally, const QfDifference *total, const double *sums) {
  double sqnr = qf_difference_sqnr(total), ratio = pow(10, -sqnr / 10), loss = ratio;
  double spread = 0;  // The variance of a ratio of sums, to first order.
  if (isfinite(sqnr)) {
    QF_EACH (sample, &tally->samples)
      spread += pow((sample->difference.noise - ratio * sample->difference.signal) / total->signal, 2);
    if (sums[QF_SUM_SOFTMAXES]) loss = sums[QF_SUM_KL] / sums[QF_SUM_SOFTMAXES];
    if (sums[QF_SUM_FAILED_SOFTMAXES]) loss = WORST_LOSS;
  }
  return (QfScore){sqnr, -10 * log10(ratio + LUCK_MARGIN * sqrt(spread)), fmin(loss, WORST_LOSS)};
}

QfOutputScore qf_tally_score(QfTally *tally) {
  double sums[QF_ROW_SUMS];
  for (size_t i = 0; i < QF_ROW_SUMS; i++) sums[i] = qf_exact_sum(&tally->sums, i);
  bool has_answers = sums[QF_SUM_ANSWERED] && !sums[QF_SUM_BEYOND_CLASSES] && !sums[QF_SUM_UNANSWERED_RUNS];
  bool is_logits = has_answers && sums[QF_SUM_NEGATIVE_RUNS] && !sums[QF_SUM_FAILED_SOFTMAXES];
  QfOutputScore result = {
      .difference = total_difference(tally),
      .top1_agreement = sums[QF_SUM_ROWS] ? sums[QF_SUM_AGREED] / sums[QF_SUM_ROWS] : NAN,
      .kl_divergence = is_logits ? sums[QF_SUM_KL] / sums[QF_SUM_SOFTMAXES] : NAN,
  };
  result.score = score_of(tally, &result.difference, sums);
  for (int side = 0; side < QF_SIDES; side++) {
    result.accuracy[side] = has_answers ? sums[QF_SUM_CORRECT + side] / sums[QF_SUM_ANSWERED] : NAN;
    result.perplexity[side] = is_logits ? exp(sums[QF_SUM_CROSS_ENTROPY + side] / sums[QF_SUM_SOFTMAXES]) : NAN;
  }
  return result;
}

void qf_tally_release(QfTally *tally) {
  qf_exact_sums_release(&tally->sums);
  *tally = (QfTally){0};
}
