// Keeps the float model's outputs on sets of samples, so that many quantized forms can be scored against them.
#include "score/baseline.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"

// The limits keep the kept outputs, and the time of a language model's trial, from growing with the data.
enum { HOLD_OUT_EVERY = 4, MAX_KEPT_VALUES = 1 << 26, TRIAL_DECODE_STRIDE = 8 };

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
  size_t signature, position;
  QfSampleSet set;
  size_t rank;    // In its set and signature.
  KeptRows kept;  // Of the float model, run after run.
} Sample;

struct QfBaseline {
  QfArena arena;
  QfBaselineSetup setup;
  QfScorerSetup scorer_setup;
  pthread_mutex_t lock;    // Of the list, while it is made.
  QF_VEC(Sample) samples;  // By position.
  QfMap by_position;
  size_t ranks[QF_SAMPLE_SETS];
  Lane *lanes;
  QF_VEC(QfScorer *) scorers;  // Of the sheets.
  QfKeptOutputs *for_metric;   // NULL without one.
  double float_metric;

  // Of the loop that is running.
  const QfInterface *interface;
  QfScorer *scorer;  // NULL while the float model's outputs are kept.
};

static QfStatus list_sample(void *context, const QfSampleVisit *visit) {
  QfBaseline *baseline = context;
  Sample sample = {.hash = visit->hash, .signature = visit->sample->signature, .position = visit->position};
  pthread_mutex_lock(&baseline->lock);
  QF_PUSH(&baseline->arena, &baseline->samples, sample);
  pthread_mutex_unlock(&baseline->lock);
  return QF_OK;
}

static int compare_positions(const void *a, const void *b) {
  const Sample *first = a, *second = b;
  return (first->position > second->position) - (first->position < second->position);
}

static int compare_hashes(const void *a, const void *b) {
  const Sample *first = a, *second = b;
  if (first->signature != second->signature) return first->signature < second->signature ? -1 : 1;
  return first->hash != second->hash ? (first->hash > second->hash ? 1 : -1) : compare_positions(a, b);
}

static void divide_samples(QfBaseline *baseline) {
  const QfBaselineSetup *setup = &baseline->setup;
  Sample *all = baseline->samples.items;
  qsort(all, baseline->samples.count, sizeof *all, compare_hashes);
  size_t count = 0, taken[QF_SAMPLE_SETS] = {0};
  bool takes_all = setup->scoring.metric;
  for (size_t i = 0; i < baseline->samples.count; i++) {
    Sample sample = all[i];
    bool is_first = !count || all[count - 1].signature != sample.signature;
    if (is_first) memset(taken, 0, sizeof taken);
    size_t number = taken[QF_SEARCH_SAMPLES] + taken[QF_HELD_OUT_SAMPLES];
    if (!takes_all && !is_first && all[count - 1].hash == sample.hash) continue;
    bool is_held_out = setup->holds_out && !takes_all && number % HOLD_OUT_EVERY == 1;
    sample.set = is_held_out ? QF_HELD_OUT_SAMPLES : QF_SEARCH_SAMPLES;
    sample.rank = taken[sample.set]++;
    baseline->ranks[sample.set] = QF_MAX(baseline->ranks[sample.set], taken[sample.set]);
    all[count++] = sample;
  }
  baseline->samples.count = count;
  qsort(all, count, sizeof *all, compare_positions);
  QF_EACH (sample, &baseline->samples) qf_map_put(&baseline->arena, &baseline->by_position, sample->position, sample);
}

// Of a large output only some rows are kept, which end with the last. An odd step does not fall in with a period in the
// data.
static size_t keep_rows(const QfBaseline *baseline, const QfOutputRows *output, KeptRows *kept) {
  size_t step = (output->count * baseline->samples.count / MAX_KEPT_VALUES) | 1;
  size_t rows = (output->rows + step - 1) / step, classes = output->classes;
  if (kept->count + rows * classes > kept->capacity) {
    kept->capacity = kept->count + rows * classes;
    kept->values = qf_realloc(kept->values, kept->capacity, sizeof(float));
  }
  for (size_t row = (output->rows - 1) % step; row < output->rows; row += step, kept->count += classes)
    memcpy(kept->values + kept->count, output->values + row * classes, classes * sizeof(float));
  return step;
}

// Scores the output that the lane has read against the kept values from `*cursor` on.
static QfStatus score_output(QfBaseline *baseline, const QfSampleVisit *visit, const QfRun *run, QfOutputPair pair,
                             const KeptRows *expected, size_t *cursor) {
  Lane *lane = &baseline->lanes[visit->lane];
  lane->kept.count = 0;
  pair.row_step = keep_rows(baseline, &lane->output, &lane->kept);
  if (*cursor + lane->kept.count > expected->count) return qf_error("an output's size changes with quantization");
  pair.values[QF_ORIGINAL] = expected->values + *cursor;
  pair.values[QF_QUANTIZED] = lane->kept.values;
  qf_scorer_add_rows(baseline->scorer, visit, run, pair, &lane->output);
  *cursor += lane->kept.count;
  return QF_OK;
}

static QfStatus visit_run(QfBaseline *baseline, const QfSampleVisit *visit, const QfRun *run, size_t *cursor) {
  Sample *sample = qf_map_get(&baseline->by_position, visit->position);
  QfOutputRows *output = &baseline->lanes[visit->lane].output;
  size_t entry = (size_t)(run->entry - baseline->interface->entries);
  const QfEntry *original = &baseline->scorer_setup.interfaces[QF_ORIGINAL]->entries[entry];
  for (size_t i = 0; i < run->entry->output_count; i++) {
    qf_output_rows_read(output, run, i);
    qf_kept_outputs_add(baseline->for_metric, visit->position, original, i, output);
    if (!output->count) continue;
    if (baseline->scorer) {
      QF_TRY(score_output(baseline, visit, run, (QfOutputPair){.entry = entry, .position = i}, &sample->kept, cursor));
    } else {
      keep_rows(baseline, output, &sample->kept);
    }
  }
  return QF_OK;
}

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  QfBaseline *baseline = context;
  for (size_t cursor = 0;;) {
    const QfRun *run;
    QF_TRY(qf_session_next(visit->sessions[0], NULL, &run));
    if (!run) break;
    QF_TRY(visit_run(baseline, visit, run, &cursor));
  }
  if (baseline->scorer) qf_scorer_end_sample(baseline->scorer, visit);
  return QF_OK;
}

static QfStatus run_samples(QfBaseline *baseline, const QfProgram *program, QfPositions positions, const char *label,
                            double *out_metric) {
  const QfMetric *metric = baseline->setup.scoring.metric;
  baseline->interface = qf_program_interface(program);
  QfSampleLoop loop = {
      .label = label,
      .programs = &program,
      .program_count = 1,
      .positions = positions.items,
      .wanted = positions.count,
      .visit = visit_sample,
      .context = baseline,
      .decode_stride = metric ? 1 : TRIAL_DECODE_STRIDE,
  };
  QF_TRY(qf_runner_for_each(baseline->setup.runner, &loop));
  return qf_metric_measure(metric, baseline->for_metric, out_metric);
}

QfStatus qf_baseline_create(const QfBaselineSetup *setup, QfBaseline **out_baseline) {
  QfBaseline *baseline = *out_baseline = qf_alloc(1, sizeof *baseline);
  QfRunner *runner = setup->runner;
  *baseline = (QfBaseline){.setup = *setup, .lock = PTHREAD_MUTEX_INITIALIZER};
  baseline->scorer_setup = (QfScorerSetup){.interfaces = {qf_program_interface(setup->original)},
                                           .inputs = qf_runner_inputs(runner),
                                           .lanes = qf_runner_lanes(runner),
                                           .scoring = setup->scoring,
                                           .sample_count = qf_runner_sample_count(runner)};
  baseline->scorer_setup.scoring.metric = NULL;
  if (setup->scoring.metric) baseline->for_metric = qf_kept_outputs_create();
  baseline->lanes = QF_NEW(&baseline->arena, Lane, baseline->scorer_setup.lanes);
  QfPositions chosen;
  QF_TRY(qf_runner_choose(runner, setup->scoring.metric ? SIZE_MAX : setup->max_samples, &chosen));
  QfSampleLoop listing = {.label = "Reading samples",
                          .positions = chosen.items,
                          .wanted = chosen.count,
                          .visit = list_sample,
                          .context = baseline};
  QF_TRY(qf_runner_for_each(runner, &listing));
  divide_samples(baseline);
  QfPositions all = {0};
  QF_EACH (sample, &baseline->samples) QF_PUSH(&baseline->arena, &all, sample->position);
  return run_samples(baseline, setup->original, all, "Running the float model", &baseline->float_metric);
}

void qf_baseline_destroy(QfBaseline *baseline) {
  if (!baseline) return;
  for (size_t i = 0; i < baseline->scorer_setup.lanes; i++) {
    free(baseline->lanes[i].output.values);
    free(baseline->lanes[i].kept.values);
  }
  QF_EACH (sample, &baseline->samples) free(sample->kept.values);
  QF_EACH (scorer, &baseline->scorers) qf_scorer_destroy(*scorer);
  qf_kept_outputs_destroy(baseline->for_metric);
  qf_arena_free(&baseline->arena);
  free(baseline);
}

size_t qf_baseline_ranks(const QfBaseline *baseline, QfSampleSet set) { return baseline->ranks[set]; }

static QfPositions positions_between(QfArena *arena, const QfBaseline *baseline, QfSampleSet set, size_t from,
                                     size_t to) {
  QfPositions positions = {0};
  QF_EACH (sample, &baseline->samples) {
    if (sample->set == set && sample->rank >= from && sample->rank < to) QF_PUSH(arena, &positions, sample->position);
  }
  return positions;
}

QfPositions qf_baseline_positions(QfArena *arena, const QfBaseline *baseline, QfSampleSet set, size_t ranks) {
  return positions_between(arena, baseline, set, 0, ranks);
}

QfStatus qf_baseline_score(QfBaseline *baseline, const QfProgram *program, QfSampleSet set, size_t ranks,
                           const char *label, QfScoreSheet *sheet) {
  ranks = baseline->for_metric ? baseline->ranks[set] : QF_MIN(ranks, baseline->ranks[set]);
  if (ranks <= sheet->ranks) return QF_OK;
  if (!sheet->scorer) {
    QfStatus status = qf_scorer_create(&baseline->scorer_setup, &sheet->scorer);
    QF_PUSH(&baseline->arena, &baseline->scorers, sheet->scorer);
    QF_TRY(status);
  }
  baseline->scorer = sheet->scorer;
  double metric;
  QF_TRY(run_samples(baseline, program, positions_between(&baseline->arena, baseline, set, sheet->ranks, ranks), label,
                     &metric));
  sheet->ranks = ranks;
  QF_TRY(qf_scorer_read(sheet->scorer, &baseline->arena, &sheet->card));
  sheet->card.metric[QF_ORIGINAL] = baseline->float_metric;
  sheet->card.metric[QF_QUANTIZED] = metric;
  return QF_OK;
}
