// Estimates what each group costs the outputs under a scheme, from one look at the layers of one model.
#include "tune/effects.h"

#include <math.h>

#include "compare/compare.h"
#include "ir/context.h"
#include "tflite/tflite.h"

// NULL if none of its ops is in a group.
static const size_t *group_of(const QfLayerGroups *model, const QfLayerComparison *layer) {
  const size_t *found = NULL;
  QF_EACH (op, &layer->float_ops) {
    const size_t *group = qf_group_of_tensor(model, layer->subgraph, op->index);
    if (group && (!found || op->has_weights)) found = group;
  }
  return found;
}

// A tensor is rounded as long as an integer op makes it or reads it, so that part of its harm counts for both.
static void share_harm(const QfLayerGroups *model, const QfLayerComparison *layer, double *losses) {
  const size_t *maker = group_of(model, layer);
  if (maker) losses[*maker] += layer->harm;
  const QfCrossing *crossing = qf_crossing_of_tensor(model, layer->subgraph, layer->index);
  if (!crossing || isnan(layer->scale)) return;
  double rounding = pow(10, (layer->own_sqnr - fmin(layer->rounding_sqnr, layer->clipping_sqnr)) / 10);
  QF_EACH (reader, &crossing->consumers) losses[*reader] += layer->harm * fmin(rounding, 1);
}

// Both models are imported anew, since the study changes them.
static QfStatus study_layers(QfTrials *trials, QfLayerStudy study, QfComparison *comparison) {
  const QfRunnableModel *sides[QF_SIDES] = {&trials->tuning->original, &trials->built};
  QfComparedModel models[QF_SIDES] = {0};
  MlirContext context = qf_context_create();
  QfStatus status = QF_OK;
  for (int side = 0; side < QF_SIDES && !status; side++) {
    models[side] = (QfComparedModel){.name = sides[side]->name, .file = sides[side]->file};
    status = qf_tflite_import(context, sides[side]->bytes, &models[side].module);
  }
  study.models = models;
  if (!status) status = qf_compare_layers(&study, comparison);
  for (int side = 0; side < QF_SIDES; side++) {
    if (models[side].module.ptr) mlirModuleDestroy(models[side].module);
  }
  mlirContextDestroy(context);
  return status;
}

QfStatus qf_find_effects(QfTrials *trials, QfSchemeId scheme, bool only_estimates, const double **out_losses) {
  const QfTuning *tuning = trials->tuning;
  double *losses = QF_NEW(trials->arena, double, trials->model.groups.count);
  *out_losses = losses;
  QfMix *mix = qf_uniform_mix(trials, scheme);
  size_t ranks = qf_screening_samples(tuning->module);
  QF_TRY(qf_mix_score(trials, mix, QF_SEARCH_SAMPLES, ranks));
  QF_TRY(qf_mix_build(trials, mix));
  QfLayerStudy study = {.runner = tuning->runner,
                        .scoring = tuning->scoring,
                        .samples = qf_baseline_positions(trials->arena, trials->baseline, QF_SEARCH_SAMPLES, ranks),
                        .only_estimates = only_estimates};
  QfComparison comparison = {.card = *qf_mix_card(mix, QF_SEARCH_SAMPLES)};
  QfStatus status = study_layers(trials, study, &comparison);
  for (size_t i = 0; !status && i < comparison.layers.count; i++)
    share_harm(&trials->model, &comparison.layers.items[i], losses);
  qf_arena_free(&comparison.arena);
  if (!status || status->kind == QF_ERROR_INTERRUPTED) return status;
  // The search still finds a model that meets the budget, with more layers raised.
  qf_warn(qf_runner_console(tuning->runner), "the layers are raised in their order, since they cannot be compared: %s",
          status->message);
  qf_status_free(status);
  return QF_OK;
}
