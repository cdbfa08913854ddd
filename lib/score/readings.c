// Reads rows of an output as its application does, and sums how the two models' readings differ.
#include "score/readings.h"

#include <math.h>
#include <string.h>

// Added to probabilities that a graph has computed, since integers round the small ones to 0.
#define PROBABILITY_FLOOR 1e-4
// A float32 softmax sums to 1 far more closely.
#define SUM_TOLERANCE 1e-3

typedef struct {
  const float *values[QF_SIDES];
  float *read[QF_SIDES];
  size_t count;
  int64_t answer;  // Negative if there is none.
} Row;

static size_t argmax(const float *values, size_t count) {
  size_t best = 0;
  for (size_t i = 1; i < count; i++) {
    if (values[i] > values[best]) best = i;
  }
  return best;
}

// Returns the logarithm of the divisor, so that class i has the log-probability logits[i] minus that.
static double softmax(const float *logits, size_t count, float largest, float *out) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += out[i] = expf(logits[i] - largest);
  float reciprocal = (float)(1 / sum);
  for (size_t i = 0; i < count; i++) out[i] *= reciprocal;
  return largest + log(sum);
}

static bool is_distribution(const float *values, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    if (!(values[i] >= 0)) return false;
    sum += values[i];
  }
  return fabs(sum - 1) < SUM_TOLERANCE;
}

// One class's term of the divergence, in the form that is never negative even if the probabilities do not sum to 1.
static double divergence_term(double expected, double actual) {
  expected = fmax(expected, 0) + PROBABILITY_FLOOR, actual = fmax(actual, 0) + PROBABILITY_FLOOR;
  return expected * log(expected / actual) - expected + actual;
}

static void add_divergence(double *sums, double divergence) {
  if (!isfinite(divergence)) return;
  sums[QF_SUM_DISTRIBUTIONS]++;
  sums[QF_SUM_KL] += fmax(divergence, 0);
}

static double read_probabilities(const Row *row) {
  double divergence = 0;
  for (int side = 0; side < QF_SIDES; side++) memcpy(row->read[side], row->values[side], row->count * sizeof(float));
  for (size_t i = 0; i < row->count; i++) divergence += divergence_term(row->values[0][i], row->values[1][i]);
  return divergence;
}

static double read_logits(double *sums, const Row *row, const size_t picks[QF_SIDES]) {
  double totals[QF_SIDES], entropies[QF_SIDES], divergence = 0;
  for (int side = 0; side < QF_SIDES; side++) {
    totals[side] = softmax(row->values[side], row->count, row->values[side][picks[side]], row->read[side]);
    entropies[side] = row->answer < 0 ? NAN : totals[side] - row->values[side][row->answer];
  }
  for (size_t i = 0; i < row->count; i++) {
    if (row->read[0][i] > 0)
      divergence += row->read[0][i] * ((row->values[0][i] - totals[0]) - (row->values[1][i] - totals[1]));
  }
  if (!isfinite(entropies[0] + entropies[1])) return divergence;
  sums[QF_SUM_ENTROPIES]++;
  for (int side = 0; side < QF_SIDES; side++) sums[QF_SUM_CROSS_ENTROPY + side] += entropies[side];
  return divergence;
}

static void add_answer(double *sums, const size_t picks[QF_SIDES], int64_t answer) {
  if (answer < 0) return;
  sums[QF_SUM_ANSWERED]++;
  for (int side = 0; side < QF_SIDES; side++) sums[QF_SUM_CORRECT + side] += picks[side] == (size_t)answer;
  sums[QF_SUM_SPOILED] += (picks[0] == (size_t)answer) - (picks[1] == (size_t)answer);
}

// Any row of scores has a best class. Only a softmax makes a decision of that, but answers get a perplexity in any
// case.
static void read_classes(double *sums, const Row *row, const QfMeaning *meaning, bool is_text) {
  size_t picks[QF_SIDES] = {argmax(row->values[0], row->count), argmax(row->values[1], row->count)};
  sums[QF_SUM_ROWS]++;
  sums[QF_SUM_AGREED] += picks[0] == picks[1];
  add_answer(sums, picks, row->answer);
  bool decides = meaning->use == QF_USE_SOFTMAX;
  if (!decides && (meaning->use != QF_USE_VALUES || row->answer < 0)) return;
  bool is_applied = meaning->is_applied || is_distribution(row->values[QF_ORIGINAL], row->count);
  double divergence = is_applied ? read_probabilities(row) : read_logits(sums, row, picks);
  // In a text, the divergence is over the same tokens as the perplexity.
  if (!is_text || row->answer >= 0) add_divergence(sums, divergence);
  sums[QF_SUM_DECISIONS] += decides;
  sums[QF_SUM_CHANGED] += decides && picks[0] != picks[1];
}

static float sigmoid(float logit) {
  return isnan(logit) ? logit : 1 / (1 + expf(-fminf(fmaxf(logit, -QF_SIGMOID_FLAT), QF_SIGMOID_FLAT)));
}

// Only the scores that either model accepts are decisions: nearly all of a detector's are rejected by any model.
static void read_scores(double *sums, const Row *row, const QfMeaning *meaning) {
  for (size_t i = 0; i < row->count; i++) {
    float *expected = &row->read[0][i], *actual = &row->read[1][i];
    *expected = meaning->is_applied ? row->values[0][i] : sigmoid(row->values[0][i]);
    *actual = meaning->is_applied ? row->values[1][i] : sigmoid(row->values[1][i]);
    if (!isfinite(*expected + *actual)) continue;
    sums[QF_SUM_DECISIONS] += *expected > 0.5 || *actual > 0.5;
    sums[QF_SUM_CHANGED] += (*expected > 0.5) != (*actual > 0.5);
    if (*expected != *actual)
      sums[QF_SUM_KL] += divergence_term(*expected, *actual) + divergence_term(1 - *expected, 1 - *actual);
  }
  if (row->count == 1) add_answer(sums, (size_t[]){row->read[0][0] > 0.5, row->read[1][0] > 0.5}, row->answer);
}

static void read_direction(const Row *row) {
  for (int side = 0; side < QF_SIDES; side++) {
    double power = 0;
    for (size_t i = 0; i < row->count; i++) power += (double)row->values[side][i] * row->values[side][i];
    double factor = power > 0 ? 1 / sqrt(power) : 0;
    for (size_t i = 0; i < row->count; i++) row->read[side][i] = (float)(row->values[side][i] * factor);
  }
}

static int64_t answer_for(QfReadings *readings, const QfOutputPair *pair, size_t row) {
  int64_t answer = qf_answer_for_row(&pair->answers, qf_whole_row(pair, row), pair->whole_rows, pair->classes);
  size_t classes = QF_MAX(pair->classes, 2);
  if (answer < (int64_t)classes) return answer;
  readings->sums[QF_SUM_BEYOND_CLASSES]++;
  readings->too_few_classes = QF_MAX(readings->too_few_classes, classes);
  return -1;
}

static void read_rows(QfReadings *readings, const QfMeaning *meaning, const QfOutputPair *pair, float *scratch) {
  size_t classes = pair->classes;
  if (classes == 1 && meaning->use == QF_USE_VALUES) return;
  for (size_t at = 0; at < pair->rows; at++) {
    Row row = {{pair->values[0] + at * classes, pair->values[1] + at * classes},
               {scratch, scratch + classes},
               classes,
               answer_for(readings, pair, at)};
    if (classes > 1) read_classes(readings->sums, &row, meaning, pair->answers.tokens);
    // With one class to a row, a softmax or a direction is the same for every value, so it is the values that count.
    bool is_read = meaning->use == QF_USE_SIGMOID || (meaning->use != QF_USE_VALUES && classes > 1);
    if (meaning->use == QF_USE_SIGMOID) read_scores(readings->sums, &row, meaning);
    if (meaning->use == QF_USE_COSINE) read_direction(&row);
    if (is_read) qf_difference_add(&readings->read, row.read[0], row.read[1], classes);
  }
}

void qf_readings_add(QfReadings *readings, const QfMeaning *meaning, const QfOutputPair *pair, float *scratch) {
  double *sums = readings->sums, decisions = sums[QF_SUM_DECISIONS];
  size_t count = pair->rows * pair->classes;
  qf_difference_add(&readings->values, pair->values[0], pair->values[1], count);
  sums[QF_SUM_SIGNAL] = readings->values.signal;
  sums[QF_SUM_NOISE] = readings->values.noise;
  readings->is_real = pair->is_real;
  if (!pair->is_real) {  // Indices and counts are decisions that the graph has made.
    sums[QF_SUM_DECISIONS] += (double)count;
    for (size_t i = 0; i < count; i++) sums[QF_SUM_CHANGED] += pair->values[0][i] != pair->values[1][i];
    return;
  }
  read_rows(readings, meaning, pair, scratch);
  if (meaning->use != QF_USE_SIGMOID) return;
  // That nothing is found is a decision too.
  sums[QF_SUM_DECISIONS] = fmax(sums[QF_SUM_DECISIONS], decisions + 1);
  sums[QF_SUM_DISTRIBUTIONS] = sums[QF_SUM_DECISIONS];
}
