// What all samples showed of one output, and the figures that follow from it.
#include "score/tally.h"

#include <math.h>
#include <stdlib.h>

#define WORST_LOSS 1e6
// The power of one score at the threshold. Where nothing is found, errors are set against that, and not against noise.
#define LEAST_SIGMOID_SIGNAL 0.25

void qf_sample_tally_add(QfSampleTally *tally, const QfMeaning *meaning, const QfOutputPair *pair) {
  if (!pair->rows) return;
  tally->last_rows = qf_realloc(tally->last_rows, QF_SIDES * pair->classes, sizeof(float));
  tally->rows += pair->whole_rows;
  tally->classes = pair->classes;
  qf_readings_add(&tally->readings, meaning, pair, tally->last_rows);
  if (!meaning->divisions.count) return;
  if (!tally->part_sums) tally->part_sums = qf_alloc(qf_part_sum_count(&meaning->divisions), sizeof(double));
  qf_part_sums_add(&meaning->divisions, pair, tally->part_sums);
}

void qf_sample_tally_release(QfSampleTally *tally) {
  free(tally->part_sums);
  free(tally->last_rows);
  *tally = (QfSampleTally){0};
}

void qf_tally_add(QfArena *arena, QfTally *tally, uint64_t hash, const QfSampleTally *sample) {
  QF_PUSH(arena, &tally->samples, (QfSampleReadings){hash, sample->readings});
  tally->too_few_classes = QF_MAX(tally->too_few_classes, sample->readings.too_few_classes);
  if (tally->meaning->use == QF_USE_COSINE && sample->rows == 1)
    qf_neighbours_add(&tally->neighbours, hash, sample->last_rows, sample->classes);
  if (!sample->part_sums) return;
  if (!tally->part_sums.count) tally->part_sums = qf_exact_sums(qf_part_sum_count(&tally->meaning->divisions));
  qf_exact_sums_add(&tally->part_sums, sample->part_sums);
}

static int compare_hashes(const void *a, const void *b) {
  const QfSampleReadings *first = a, *second = b;
  return (first->hash > second->hash) - (first->hash < second->hash);
}

// In the order of the samples' hashes, so the sums are always the same.
static QfReadings total_of(QfTally *tally) {
  qsort(tally->samples.items, tally->samples.count, sizeof *tally->samples.items, compare_hashes);
  QfReadings total = {0};
  QF_EACH (sample, &tally->samples) {
    qf_difference_merge(&total.values, &sample->readings.values);
    qf_difference_merge(&total.read, &sample->readings.read);
    for (size_t i = 0; i < QF_SUMS; i++) total.sums[i] += sample->readings.sums[i];
    total.is_real |= sample->readings.is_real;
  }
  return total;
}

// A ratio of two sums, with its variance to first order.
static QfCost cost_of(const QfTally *tally, const double *sums, QfSum above, QfSum below) {
  if (!sums[below]) return (QfCost){.value = NAN};
  double ratio = sums[above] / sums[below], variance = 0;
  QF_EACH (sample, &tally->samples)
    variance += pow((sample->readings.sums[above] - ratio * sample->readings.sums[below]) / sums[below], 2);
  return (QfCost){ratio, sqrt(variance), sums[below]};
}

static double score_of(const QfMeaning *meaning, const QfReadings *total, const QfOutputScore *output) {
  QfDifference read = total->read;
  if (output->difference.lost || !read.count) return fmin(output->sqnr, qf_worst_part_sqnr(&output->parts));
  if (meaning->use == QF_USE_SIGMOID) read.signal = fmax(read.signal, LEAST_SIGMOID_SIGNAL);
  return qf_difference_sqnr(&read);
}

static void set_costs(QfTally *tally, const double *sums, QfOutputScore *output) {
  QfCost *costs = output->costs;
  costs[QF_NOISE_RATIO] = cost_of(tally, sums, QF_SUM_NOISE, QF_SUM_SIGNAL);
  if (!isfinite(output->sqnr)) costs[QF_NOISE_RATIO] = (QfCost){.value = output->sqnr > 0 ? 0 : INFINITY};
  costs[QF_CHANGED_SHARE] = tally->meaning->use == QF_USE_COSINE
                                ? qf_neighbours_changed(&tally->neighbours)
                                : cost_of(tally, sums, QF_SUM_CHANGED, QF_SUM_DECISIONS);
  costs[QF_DIVERGENCE] = cost_of(tally, sums, QF_SUM_KL, QF_SUM_DISTRIBUTIONS);
  bool has_accuracy = sums[QF_SUM_DECISIONS] && !isnan(output->accuracy[QF_ORIGINAL]);
  costs[QF_ACCURACY_DROP] =
      has_accuracy ? cost_of(tally, sums, QF_SUM_SPOILED, QF_SUM_ANSWERED) : (QfCost){.value = NAN};
}

static double loss_of(const QfOutputScore *output, bool is_noise) {
  double divergence = output->costs[QF_DIVERGENCE].value;
  bool diverges = !is_noise && output->meaning->use == QF_USE_SOFTMAX && !output->difference.lost && !isnan(divergence);
  return fmin(diverges ? divergence : pow(10, -(is_noise ? output->sqnr : output->score) / 10), WORST_LOSS);
}

QfOutputScore qf_tally_score(QfArena *arena, QfTally *tally, bool loss_is_noise) {
  QfReadings total = total_of(tally);
  const double *sums = total.sums;
  QfOutputScore output = {
      .meaning = tally->meaning,
      .is_real = total.is_real,
      .difference = total.values,
      .sqnr = qf_difference_sqnr(&total.values),
      .top1_agreement = sums[QF_SUM_ROWS] ? sums[QF_SUM_AGREED] / sums[QF_SUM_ROWS] : NAN,
  };
  if (tally->part_sums.count) output.parts = qf_find_parts(arena, &tally->meaning->divisions, &tally->part_sums);
  output.score = score_of(tally->meaning, &total, &output);
  bool has_answers = sums[QF_SUM_ANSWERED] && !sums[QF_SUM_BEYOND_CLASSES] && !sums[QF_SUM_UNANSWERED_RUNS];
  bool has_entropy = has_answers && sums[QF_SUM_ENTROPIES];
  for (int side = 0; side < QF_SIDES; side++) {
    output.accuracy[side] = has_answers ? sums[QF_SUM_CORRECT + side] / sums[QF_SUM_ANSWERED] : NAN;
    output.perplexity[side] = has_entropy ? exp(sums[QF_SUM_CROSS_ENTROPY + side] / sums[QF_SUM_ENTROPIES]) : NAN;
  }
  set_costs(tally, sums, &output);
  bool is_plain = tally->meaning->use == QF_USE_VALUES;
  output.kl_divergence = is_plain && !has_entropy ? NAN : output.costs[QF_DIVERGENCE].value;
  if (is_plain) output.costs[QF_DIVERGENCE].value = NAN;
  output.loss = loss_of(&output, loss_is_noise);
  output.verdict = qf_output_verdict(&output);
  return output;
}

void qf_tally_release(QfTally *tally) {
  if (tally->part_sums.count) qf_exact_sums_release(&tally->part_sums);
  qf_neighbours_release(&tally->neighbours);
  *tally = (QfTally){0};
}
