// Runs a quantized model beside its float original on a few samples, so that no broken model goes unnoticed.
#include "score/spot_check.h"

#include "execute/program_state.h"

enum { SMALL_MODEL_BYTES = 2000000, SMALL_MODEL_SAMPLES = 16, SAMPLES = 4, CHECK_DECODE_STRIDE = 16 };

// So few samples are not worth a second copy of two large models.
enum { LARGE_MODEL_BYTES = 200000000 };

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  for (;;) {
    const QfRun *runs[QF_SIDES];
    QF_TRY(qf_sessions_next_pair(visit->sessions, NULL, runs));
    if (!runs[0]) break;
    QF_TRY(qf_scorer_add_runs(context, visit, runs));
  }
  qf_scorer_end_sample(context, visit);
  return QF_OK;
}

static QfStatus run_samples(QfRunner *runner, const QfProgram *const programs[QF_SIDES], QfScorer *scorer) {
  uint64_t footprint = programs[QF_ORIGINAL]->footprint;
  size_t signatures = qf_runner_inputs(runner)->signature_count;
  size_t samples = footprint < SMALL_MODEL_BYTES ? SMALL_MODEL_SAMPLES : SAMPLES;
  // Each signature gets its share, however few of the samples are its own.
  QfPositions chosen;
  QF_TRY(qf_runner_choose(runner, QF_MAX(samples / signatures, 2), &chosen));
  QfSampleLoop loop = {
      .label = "checking",
      .programs = programs,
      .program_count = QF_SIDES,
      .wanted = chosen.count,
      .positions = chosen.items,
      .visit = visit_sample,
      .context = scorer,
      .decode_stride = CHECK_DECODE_STRIDE,
      .has_one_lane = footprint > LARGE_MODEL_BYTES,
  };
  return qf_runner_for_each(runner, &loop);
}

QfStatus qf_spot_check(QfArena *arena, QfRunner *runner, const QfProgram *original, const QfProgram *quantized,
                       QfMeanings meanings, QfScorecard *out_card) {
  QfScorerSetup setup = {
      .names = {original->name, quantized->name},
      .interfaces = {&original->interface, &quantized->interface},
      .inputs = qf_runner_inputs(runner),
      .lanes = qf_runner_lanes(runner),
      .scoring = {.meanings = meanings},
      .allows_other_sizes = true,
  };
  QfScorer *scorer;
  QfStatus status = qf_scorer_create(&setup, &scorer);
  if (!status) status = run_samples(runner, (const QfProgram *[]){original, quantized}, scorer);
  if (!status) status = qf_scorer_read(scorer, arena, out_card);
  qf_scorer_destroy(scorer);
  return status;
}
