// Scores many quantized forms of one model against its outputs, which are computed once.
#include "score/judge.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "score/difference.h"
#include "score/predictions.h"
#include "support/map.h"

// The limits keep the time of a trial, and the kept outputs, from growing with the data.
enum { HOLD_OUT_EVERY = 4, MAX_SAMPLES = 512, MAX_KEPT_VALUES = 1 << 26, DECODE_STRIDE = 8 };
#define WORST_LOSS 1e6
// In standard errors. Where a few samples hold most of the error, a small set tends to understate it.
#define MARGIN 3

typedef struct {
  QfDifference difference;
  double divergence, rows;  // Rows of token logits.
} Measurement;

typedef struct {
  uint64_t hash;
  size_t signature;
  bool in_set[QF_SAMPLE_SETS];
  bool is_taken;  // By the loop that is running: a sample may occur twice in the data.
  float *kept;    // The float model's outputs, run after run.
  size_t kept_count;
  Measurement *outputs;  // Of the last trial.
} Sample;

struct QfJudge {
  QfArena arena;
  QfRunner *runner;
  size_t max_outputs;
  bool by_divergence;
  pthread_mutex_t lock;    // Of the list, while it is made.
  QF_VEC(Sample) samples;  // By signature and then hash.
  QfMap by_hash;
  size_t counts[QF_SAMPLE_SETS];
  QfScores *scores;  // For each lane.

  // Of the loop that is running.
  QfSampleSet set;
  bool keeps;
};

static QfStatus list_sample(void *context, const QfSampleVisit *visit) {
  QfJudge *judge = context;
  pthread_mutex_lock(&judge->lock);
  QF_PUSH(&judge->arena, &judge->samples, (Sample){.hash = visit->hash, .signature = visit->sample->signature});
  pthread_mutex_unlock(&judge->lock);
  return QF_OK;
}

static int compare_samples(const void *a, const void *b) {
  const Sample *first = a, *second = b;
  if (first->signature != second->signature) return first->signature < second->signature ? -1 : 1;
  return (first->hash > second->hash) - (first->hash < second->hash);
}

static void divide_samples(QfJudge *judge, size_t probe_samples) {
  Sample *all = judge->samples.items;
  qsort(all, judge->samples.count, sizeof *all, compare_samples);
  size_t count = 0, rank = 0;
  for (size_t i = 0; i < judge->samples.count; i++) {
    Sample sample = all[i];
    if (count && compare_samples(&all[count - 1], &sample) == 0) continue;
    rank = count && all[count - 1].signature == sample.signature ? rank + 1 : 0;
    if (rank >= MAX_SAMPLES) continue;
    bool is_held_out = rank % HOLD_OUT_EVERY == 1;
    sample.in_set[is_held_out ? QF_HELD_OUT_SAMPLES : QF_SEARCH_SAMPLES] = true;
    sample.in_set[QF_PROBE_SAMPLES] =
        !is_held_out && rank - (rank + HOLD_OUT_EVERY - 2) / HOLD_OUT_EVERY < probe_samples;
    for (int set = 0; set < QF_SAMPLE_SETS; set++) judge->counts[set] += sample.in_set[set];
    sample.outputs = QF_NEW(&judge->arena, Measurement, judge->max_outputs);
    all[count] = sample;
    qf_map_put(&judge->arena, &judge->by_hash, sample.hash, &all[count++]);
  }
  judge->samples.count = count;
}

static bool wants_sample(void *context, size_t position, uint64_t hash) {
  (void)position;
  QfJudge *judge = context;
  Sample *sample = qf_map_get(&judge->by_hash, hash);
  if (!sample || sample->is_taken || !(judge->keeps || sample->in_set[judge->set])) return false;
  return sample->is_taken = true;
}

// Of a large output only some rows are kept. An odd step does not fall in with a period in the data.
static size_t row_step(const QfJudge *judge, const QfScores *scores) {
  return (scores->count * judge->samples.count / MAX_KEPT_VALUES) | 1;
}

static void keep_rows(const QfJudge *judge, Sample *sample, const QfScores *scores) {
  size_t step = row_step(judge, scores), rows = (scores->rows + step - 1) / step;
  sample->kept = qf_realloc(sample->kept, sample->kept_count + rows * scores->classes + 1, sizeof(float));
  for (size_t row = 0; row < rows; row++, sample->kept_count += scores->classes) {
    const float *values = scores->values + (scores->rows - 1 - row * step) * scores->classes;
    memcpy(sample->kept + sample->kept_count, values, scores->classes * sizeof(float));
  }
}

static QfStatus measure_rows(const QfJudge *judge, const Sample *sample, const QfScores *scores, bool is_logits,
                             size_t *cursor, Measurement *measurement) {
  size_t step = row_step(judge, scores), classes = scores->classes;
  for (size_t row = 0; row < scores->rows; row += step, *cursor += classes) {
    if (*cursor + classes > sample->kept_count) return qf_error("an output's size changes with quantization");
    const float *expected = sample->kept + *cursor, *actual = scores->values + (scores->rows - 1 - row) * classes;
    qf_difference_add(&measurement->difference, expected, actual, classes);
    if (!is_logits) continue;
    measurement->divergence +=
        qf_kl_divergence(expected, qf_log_sum_exp(expected, classes), actual, qf_log_sum_exp(actual, classes), classes);
    measurement->rows++;
  }
  return QF_OK;
}

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  QfJudge *judge = context;
  Sample *sample = qf_map_get(&judge->by_hash, visit->hash);
  QfScores *scores = &judge->scores[visit->lane];
  for (size_t cursor = 0;;) {
    const QfRun *run;
    QF_TRY(qf_session_next(visit->sessions[0], NULL, &run));
    if (!run) return QF_OK;
    for (size_t i = 0; i < run->entry->output_count; i++) {
      qf_scores_read(scores, run, i);
      if (judge->keeps) {
        keep_rows(judge, sample, scores);
        continue;
      }
      bool is_logits =
          judge->by_divergence && ((run->next_token >= 0 && scores->rows == 1) ||
                                   qf_tokens_behind(scores, run, i, qf_runner_inputs(judge->runner), visit->sample));
      QF_TRY(measure_rows(judge, sample, scores, is_logits, &cursor, &sample->outputs[i]));
    }
  }
}

static QfStatus run_samples(QfJudge *judge, const QfProgram *program, const char *label) {
  QF_EACH (sample, &judge->samples) {
    sample->is_taken = false;
    memset(sample->outputs, 0, judge->max_outputs * sizeof *sample->outputs);
  }
  QfSampleLoop loop = {
      .label = label,
      .programs = &program,
      .program_count = 1,
      .wants = wants_sample,
      .wanted = judge->keeps ? judge->samples.count : judge->counts[judge->set],
      .visit = visit_sample,
      .context = judge,
      .decode_stride = DECODE_STRIDE,
  };
  return qf_runner_for_each(judge->runner, &loop);
}

QfStatus qf_judge_create(QfRunner *runner, const QfProgram *original, size_t probe_samples, bool by_divergence,
                         QfJudge **out_judge) {
  QfJudge *judge = *out_judge = qf_alloc(1, sizeof *judge);
  *judge = (QfJudge){.runner = runner, .by_divergence = by_divergence, .lock = PTHREAD_MUTEX_INITIALIZER};
  const QfInterface *interface = qf_program_interface(original);
  for (size_t i = 0; i < interface->entry_count; i++) {
    judge->max_outputs = QF_MAX(judge->max_outputs, interface->entries[i].output_count);
  }
  judge->scores = QF_NEW(&judge->arena, QfScores, qf_runner_lanes(runner));
  QF_TRY(
      qf_runner_for_each(runner, &(QfSampleLoop){.label = "Reading samples", .visit = list_sample, .context = judge}));
  divide_samples(judge, probe_samples);
  judge->keeps = true;
  QfStatus status = run_samples(judge, original, "Running the float model");
  judge->keeps = false;
  return status;
}

void qf_judge_destroy(QfJudge *judge) {
  if (!judge) return;
  for (size_t i = 0; i < qf_runner_lanes(judge->runner); i++) free(judge->scores[i].values);
  QF_EACH (sample, &judge->samples) free(sample->kept);
  qf_arena_free(&judge->arena);
  free(judge);
}

size_t qf_judge_sample_count(const QfJudge *judge, QfSampleSet set) { return judge->counts[set]; }

// Takes the samples of one signature in the order of their hashes, so the sums are always the same.
static void score_output(const Sample *samples, size_t count, size_t output, QfScore *score) {
  Measurement total = {0};
  for (size_t i = 0; i < count; i++) {
    const Measurement *part = &samples[i].outputs[output];
    total.difference.signal += part->difference.signal;
    total.difference.noise += part->difference.noise;
    total.difference.count += part->difference.count;
    total.difference.lost += part->difference.lost;
    total.divergence += part->divergence;
    total.rows += part->rows;
  }
  double sqnr = qf_difference_sqnr(&total.difference), ratio = pow(10, -sqnr / 10);
  if (isnan(sqnr)) return;
  double spread = 0;  // The variance of a ratio of sums, to first order.
  for (size_t i = 0; i < count && isfinite(sqnr); i++) {
    const QfDifference *part = &samples[i].outputs[output].difference;
    spread += pow((part->noise - ratio * part->signal) / total.difference.signal, 2);
  }
  score->sqnr = fmin(score->sqnr, sqnr);
  score->sure_sqnr = fmin(score->sure_sqnr, -10 * log10(ratio + MARGIN * sqrt(spread)));
  score->loss += fmin(total.rows && isfinite(sqnr) ? total.divergence / total.rows : ratio, WORST_LOSS);
}

QfStatus qf_judge_score(QfJudge *judge, const QfProgram *program, QfSampleSet set, const char *label,
                        QfScore *out_score) {
  judge->set = set;
  QF_TRY(run_samples(judge, program, label));
  *out_score = (QfScore){.sqnr = INFINITY, .sure_sqnr = INFINITY};
  const Sample *samples = judge->samples.items;
  for (size_t first = 0, end = 0; first < judge->samples.count; first = end) {
    while (end < judge->samples.count && samples[end].signature == samples[first].signature) end++;
    for (size_t i = 0; i < judge->max_outputs; i++) score_output(samples + first, end - first, i, out_score);
  }
  return QF_OK;
}
