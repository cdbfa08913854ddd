// Keeps the float model's outputs on sets of samples, so that many quantized forms can be scored against them.
#include "score/baseline.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"

// The limits keep the time of a trial, and the kept outputs, from growing with the data.
enum { HOLD_OUT_EVERY = 4, MAX_SAMPLES = 512, MAX_KEPT_VALUES = 1 << 26, TRIAL_DECODE_STRIDE = 8 };

// Some rows of outputs, one after the other. `{0}` is empty.
typedef struct {
  float *values;
  size_t count, capacity;
} KeptRows;

typedef struct {
  QfOutputRows output;
  KeptRows kept;
} Lane;

typedef struct {
  uint64_t hash;
  size_t signature;
  bool in_set[QF_SAMPLE_SETS];
  bool is_taken;  // By the loop that is running: a sample may occur twice in the data.
  KeptRows kept;  // Of the float model, run after run.
} Sample;

struct QfBaseline {
  QfArena arena;
  QfRunner *runner;
  QfScorerSetup scoring;
  pthread_mutex_t lock;    // Of the list, while it is made.
  QF_VEC(Sample) samples;  // By signature and then hash.
  QfMap by_hash;
  size_t counts[QF_SAMPLE_SETS];
  Lane *lanes;

  // Of the loop that is running.
  QfSampleSet set;
  QfScorer *scorer;  // NULL while the float model's outputs are kept.
};

static QfStatus list_sample(void *context, const QfSampleVisit *visit) {
  QfBaseline *baseline = context;
  pthread_mutex_lock(&baseline->lock);
  QF_PUSH(&baseline->arena, &baseline->samples, (Sample){.hash = visit->hash, .signature = visit->sample->signature});
  pthread_mutex_unlock(&baseline->lock);
  return QF_OK;
}

static int compare_samples(const void *a, const void *b) {
  const Sample *first = a, *second = b;
  if (first->signature != second->signature) return first->signature < second->signature ? -1 : 1;
  return (first->hash > second->hash) - (first->hash < second->hash);
}

static void divide_samples(QfBaseline *baseline, size_t screening_samples) {
  Sample *all = baseline->samples.items;
  qsort(all, baseline->samples.count, sizeof *all, compare_samples);
  size_t count = 0, rank = 0;
  for (size_t i = 0; i < baseline->samples.count; i++) {
    Sample sample = all[i];
    if (count && compare_samples(&all[count - 1], &sample) == 0) continue;
    rank = count && all[count - 1].signature == sample.signature ? rank + 1 : 0;
    if (rank >= MAX_SAMPLES) continue;
    bool is_held_out = rank % HOLD_OUT_EVERY == 1;
    sample.in_set[is_held_out ? QF_HELD_OUT_SAMPLES : QF_SEARCH_SAMPLES] = true;
    sample.in_set[QF_SCREENING_SAMPLES] =
        !is_held_out && rank - (rank + HOLD_OUT_EVERY - 2) / HOLD_OUT_EVERY < screening_samples;
    for (int set = 0; set < QF_SAMPLE_SETS; set++) baseline->counts[set] += sample.in_set[set];
    all[count] = sample;
    qf_map_put(&baseline->arena, &baseline->by_hash, sample.hash, &all[count++]);
  }
  baseline->samples.count = count;
}

static bool wants_sample(void *context, size_t position, uint64_t hash) {
  (void)position;
  QfBaseline *baseline = context;
  Sample *sample = qf_map_get(&baseline->by_hash, hash);
  if (!sample || sample->is_taken || (baseline->scorer && !sample->in_set[baseline->set])) return false;
  return sample->is_taken = true;
}

// Of a large output only some rows are kept, from the last backwards. An odd step does not fall in with a period in the
// data.
static void keep_rows(const QfBaseline *baseline, const QfOutputRows *output, KeptRows *kept) {
  size_t step = (output->count * baseline->samples.count / MAX_KEPT_VALUES) | 1;
  size_t rows = (output->rows + step - 1) / step, classes = output->classes;
  if (kept->count + rows * classes > kept->capacity) {
    kept->capacity = kept->count + rows * classes;
    kept->values = qf_realloc(kept->values, kept->capacity, sizeof(float));
  }
  for (size_t row = 0; row < rows; row++, kept->count += classes) {
    const float *values = output->values + (output->rows - 1 - row * step) * classes;
    memcpy(kept->values + kept->count, values, classes * sizeof(float));
  }
}

// Scores the output that the lane has read against the kept values from `*cursor` on.
static QfStatus score_output(QfBaseline *baseline, const QfSampleVisit *visit, const QfRun *run, size_t position,
                             const KeptRows *expected, size_t *cursor) {
  Lane *lane = &baseline->lanes[visit->lane];
  lane->kept.count = 0;
  keep_rows(baseline, &lane->output, &lane->kept);
  if (*cursor + lane->kept.count > expected->count) return qf_error("an output's size changes with quantization");
  QfOutputPair pair = {
      // A language model's windows all count for the first entry, so its prefill and decode steps share one score.
      .entry = visit->sample->signature,
      .position = position,
      .values = {expected->values + *cursor, lane->kept.values},
      .rows = lane->kept.count / lane->output.classes,
      .classes = lane->output.classes,
      .is_real = lane->output.is_real,
      .answers = qf_token_answers(&lane->output, run, position, baseline->scoring.inputs, visit->sample),
  };
  qf_scorer_add_pair(baseline->scorer, visit, &pair);
  *cursor += lane->kept.count;
  return QF_OK;
}

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  QfBaseline *baseline = context;
  Sample *sample = qf_map_get(&baseline->by_hash, visit->hash);
  QfOutputRows *output = &baseline->lanes[visit->lane].output;
  for (size_t cursor = 0;;) {
    const QfRun *run;
    QF_TRY(qf_session_next(visit->sessions[0], NULL, &run));
    if (!run) break;
    for (size_t i = 0; i < run->entry->output_count; i++) {
      qf_output_rows_read(output, run, i);
      if (!output->count) continue;
      if (baseline->scorer) {
        QF_TRY(score_output(baseline, visit, run, i, &sample->kept, &cursor));
      } else {
        keep_rows(baseline, output, &sample->kept);
      }
    }
  }
  if (baseline->scorer) qf_scorer_end_sample(baseline->scorer, visit);
  return QF_OK;
}

static QfStatus run_samples(QfBaseline *baseline, const QfProgram *program, const char *label) {
  QF_EACH (sample, &baseline->samples) sample->is_taken = false;
  QfSampleLoop loop = {
      .label = label,
      .programs = &program,
      .program_count = 1,
      .wants = wants_sample,
      .wanted = baseline->scorer ? baseline->counts[baseline->set] : baseline->samples.count,
      .visit = visit_sample,
      .context = baseline,
      .decode_stride = TRIAL_DECODE_STRIDE,
  };
  return qf_runner_for_each(baseline->runner, &loop);
}

QfStatus qf_baseline_create(QfRunner *runner, const QfProgram *original, size_t screening_samples, QfMeasures measures,
                            QfBaseline **out_baseline) {
  QfBaseline *baseline = *out_baseline = qf_alloc(1, sizeof *baseline);
  *baseline = (QfBaseline){.runner = runner, .lock = PTHREAD_MUTEX_INITIALIZER};
  baseline->scoring = (QfScorerSetup){.interfaces = {qf_program_interface(original)},
                                      .inputs = qf_runner_inputs(runner),
                                      .lanes = qf_runner_lanes(runner),
                                      .measures = measures};
  baseline->lanes = QF_NEW(&baseline->arena, Lane, baseline->scoring.lanes);
  QF_TRY(qf_runner_for_each(runner,
                            &(QfSampleLoop){.label = "Reading samples", .visit = list_sample, .context = baseline}));
  divide_samples(baseline, screening_samples);
  return run_samples(baseline, original, "Running the float model");
}

void qf_baseline_destroy(QfBaseline *baseline) {
  if (!baseline) return;
  for (size_t i = 0; i < baseline->scoring.lanes; i++) {
    free(baseline->lanes[i].output.values);
    free(baseline->lanes[i].kept.values);
  }
  QF_EACH (sample, &baseline->samples) free(sample->kept.values);
  qf_arena_free(&baseline->arena);
  free(baseline);
}

size_t qf_baseline_sample_count(const QfBaseline *baseline, QfSampleSet set) { return baseline->counts[set]; }

QfStatus qf_baseline_score(QfBaseline *baseline, const QfProgram *program, QfSampleSet set, const char *label,
                           QfScore *out_score) {
  baseline->set = set;
  QfArena arena = {0};
  QfScorecard card;
  QfStatus status = qf_scorer_create(&baseline->scoring, &baseline->scorer);
  if (!status) status = run_samples(baseline, program, label);
  if (!status) status = qf_scorer_read(baseline->scorer, &arena, &card);
  if (!status) *out_score = card.score;
  qf_scorer_destroy(baseline->scorer);
  baseline->scorer = NULL;
  qf_arena_free(&arena);
  return status;
}
