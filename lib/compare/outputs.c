// Compares the outputs, the accuracy and the speed of two models.
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "compare/compare.h"

enum { MAX_TIMED_RUNS = 1 << 12 };

typedef struct {
  QfScorer *scorer;
  pthread_mutex_t lock;  // Of all below.
  QfComparison *comparison;
  QF_VEC(double) seconds[QF_SIDES];
} Work;

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  Work *work = context;
  QfArena *arena = &work->comparison->arena;
  for (;;) {
    const QfRun *runs[QF_SIDES];
    QF_TRY(qf_sessions_next_pair(visit->sessions, NULL, runs));
    pthread_mutex_lock(&work->lock);
    for (int side = 0; runs[0] && side < QF_SIDES && work->seconds[side].count < MAX_TIMED_RUNS; side++) {
      QF_PUSH(arena, &work->seconds[side], runs[side]->seconds);
    }
    pthread_mutex_unlock(&work->lock);
    if (!runs[0]) break;
    QF_TRY(qf_scorer_add_runs(work->scorer, visit, runs));
  }
  qf_scorer_end_sample(work->scorer, visit);
  return QF_OK;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static QfStatus conclude(Work *work, const QfComparedModel models[QF_SIDES]) {
  QfComparison *comparison = work->comparison;
  for (int side = 0; side < QF_SIDES; side++) {
    comparison->names[side] = qf_arena_format(&comparison->arena, "%s", models[side].name);
    comparison->sizes[side] = models[side].size;
    size_t runs = work->seconds[side].count;
    if (runs) qsort(work->seconds[side].items, runs, sizeof(double), compare_doubles);
    comparison->seconds[side] = runs ? work->seconds[side].items[runs / 2] : NAN;
  }
  QF_TRY(qf_scorer_read(work->scorer, &comparison->arena, &comparison->card));
  return comparison->card.worst ? QF_OK : qf_error("%s gave no finite output to compare", models[QF_ORIGINAL].name);
}

QfStatus qf_compare_outputs(QfRunner *runner, const QfComparedModel models[QF_SIDES], const QfScoring *scoring,
                            const QfTarget *target, QfComparison *comparison) {
  QfScorerSetup setup = {.inputs = qf_runner_inputs(runner),
                         .lanes = qf_runner_lanes(runner),
                         .scoring = *scoring,
                         .sample_count = qf_runner_sample_count(runner)};
  QfProgram *programs[QF_SIDES] = {0};
  QfStatus status = QF_OK;
  for (int side = 0; side < QF_SIDES && !status; side++) {
    QfProgramSource source = {.name = models[side].name, .module = models[side].module, .file = models[side].file};
    status = qf_program_create(&source, &programs[side]);
    setup.names[side] = source.name;
    if (!status) setup.interfaces[side] = qf_program_interface(programs[side]);
  }
  Work work = {.comparison = comparison, .lock = PTHREAD_MUTEX_INITIALIZER};
  QfSampleLoop loop = {.label = "Comparing outputs",
                       .programs = (const QfProgram *const *)programs,
                       .program_count = QF_SIDES,
                       .visit = visit_sample,
                       .context = &work};
  if (!status)
    status = qf_place_program(&comparison->arena, runner, target, programs[QF_QUANTIZED], &comparison->place);
  if (!status) status = qf_scorer_create(&setup, &work.scorer);
  if (!status) status = qf_runner_for_each(runner, &loop);
  if (!status) status = conclude(&work, models);
  qf_scorer_destroy(work.scorer);
  for (int side = 0; side < QF_SIDES; side++) qf_program_destroy(programs[side]);
  return status;
}
