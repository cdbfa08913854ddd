// Finds the harm that each layer's own error does to the outputs.
#include "compare/harm.h"

#include <math.h>
#include <stdlib.h>

#include "compare/injection.h"
#include "score/baseline.h"

// Stands for the power of an error that is not finite.
#define LOST_POWER 1e30
// The layers that were measured should account for so much of the loss, or the estimates have missed the culprit.
#define EXPLAINED_SHARE 0.5
// A run for each layer would take time with the square of their number.
enum { MAX_MEASURED = 12 };

static double power_of(const QfDifference *error) { return error->lost ? LOST_POWER : error->noise; }

static double ratio_of(const QfDifference *error) { return error->signal > 0 ? power_of(error) / error->signal : 0; }

// What an input's error counts for among those of the layer's other inputs.
static double weight_of(const QfLayerSite *site, const QfLayerSite *input) {
  const QfOpRow *row = site->row;
  if (row && row->traits & QF_COPIES) return power_of(&input->total);
  bool adds = row && (row->arithmetic == QF_PLUS || row->arithmetic == QF_MINUS);
  return adds ? power_of(&input->total) / fmax(input->total.count, 1) : ratio_of(&input->total);
}

// Follows the outputs' loss backwards. A tensor's error is partly its layer's own and partly inherited, and both parts
// are taken to reach the outputs alike. So no further run is needed.
static void estimate(QfArena *arena, const QfLayerSites *sites, QfComparison *comparison) {
  double *losses = QF_NEW(arena, double, sites->count);
  for (size_t i = sites->count; i-- > 0;) {
    const QfLayerSite *site = &sites->items[i];
    double loss = losses[i] + site->end_loss + site->end_share * fmin(ratio_of(&site->total), comparison->card.loss);
    double own = power_of(&site->own), weights = 0;
    double harm = own > 0 ? loss * own / (own + power_of(&site->inherited)) : 0;
    comparison->layers.items[i].harm = harm;
    QF_EACH (input, &site->inputs) weights += weight_of(site, &sites->items[*input]);
    if (!(weights > 0)) continue;
    QF_EACH (input, &site->inputs) losses[*input] += (loss - harm) * weight_of(site, &sites->items[*input]) / weights;
  }
}

static int compare_harm(const void *a, const void *b) {
  const QfLayerComparison *first = *(const QfLayerComparison *const *)a, *second = *(const QfLayerComparison *const *)b;
  if (first->harm != second->harm) return first->harm > second->harm ? -1 : 1;
  if (first->own_sqnr != second->own_sqnr) return first->own_sqnr < second->own_sqnr ? -1 : 1;
  return (first > second) - (first < second);
}

QfLayerRanking qf_rank_layers(QfArena *arena, const QfComparison *comparison) {
  QfLayerRanking ranking = {0};
  QF_EACH (layer, &comparison->layers) {
    if (layer->own_sqnr < INFINITY) QF_PUSH(arena, &ranking, layer);
  }
  if (ranking.count) qsort((void *)ranking.items, ranking.count, sizeof *ranking.items, compare_harm);
  return ranking;
}

typedef struct {
  QfArena *arena;
  const QfLayerStudy *study;
  QfComparison *comparison;
  QfBaseline *baseline;
  bool *is_tried;  // For each layer.
  double explained;
} Inquiry;

// The number of the layer to measure next, or SIZE_MAX if the ranking's head is settled.
static size_t next_suspect(const Inquiry *inquiry) {
  const QfComparison *comparison = inquiry->comparison;
  QfLayerRanking ranking = qf_rank_layers(inquiry->arena, comparison);
  bool is_explained = inquiry->explained >= EXPLAINED_SHARE * comparison->card.loss;
  for (size_t i = 0; i < ranking.count && (i < QF_WORST_LAYERS || !is_explained); i++) {
    size_t number = (size_t)(ranking.items[i] - comparison->layers.items);
    if (!inquiry->is_tried[number]) return ranking.items[i]->harm > 0 ? number : SIZE_MAX;
  }
  return SIZE_MAX;
}

static QfStatus make_program(const Inquiry *inquiry, QfProgram **out_program) {
  const QfComparedModel *model = &inquiry->study->models[QF_ORIGINAL];
  return qf_program_create(&(QfProgramSource){.name = model->name, .module = model->module, .file = model->file},
                           out_program);
}

// A layer that cannot run among float ones keeps its estimate, and so does one whose mask meets itself as NaN.
static QfStatus measure(Inquiry *inquiry, const QfLayerSite *site, QfLayerComparison *layer) {
  QfInjection injection;
  QfProgram *program = NULL;
  QfScoreSheet sheet = {0};
  QfStatus status = qf_inject_error(inquiry->arena, site, layer, &injection) ? make_program(inquiry, &program) : QF_OK;
  qf_injection_undo(&injection);
  if (program)
    status = qf_baseline_score(inquiry->baseline, program, QF_SEARCH_SAMPLES, SIZE_MAX, "Measuring harm", &sheet);
  qf_program_destroy(program);
  if (status && status->kind == QF_ERROR_INTERRUPTED) return status;
  layer->is_harm_measured = !status && sheet.card.worst && (sheet.card.sqnr > -INFINITY || site->own.lost);
  if (layer->is_harm_measured) layer->harm = sheet.card.loss;
  inquiry->explained += layer->harm;
  qf_status_free(status);
  return QF_OK;
}

static QfStatus measure_suspects(Inquiry *inquiry, const QfLayerSites *sites) {
  const QfLayerStudy *study = inquiry->study;
  QfProgram *original = NULL;
  QfStatus status = make_program(inquiry, &original);
  QfBaselineSetup setup = {
      .runner = study->runner,
      .original = original,
      .scoring = {.meanings = study->scoring.meanings, .loss_is_noise = study->scoring.loss_is_noise},
      .max_samples = QF_MIN(study->samples.count, qf_screening_samples(study->models[QF_ORIGINAL].module)),
  };
  if (!status) status = qf_baseline_create(&setup, &inquiry->baseline);
  for (size_t count = 0, at; !status && count < MAX_MEASURED && (at = next_suspect(inquiry)) != SIZE_MAX; count++) {
    inquiry->is_tried[at] = true;
    status = measure(inquiry, &sites->items[at], &inquiry->comparison->layers.items[at]);
  }
  qf_baseline_destroy(inquiry->baseline);
  qf_program_destroy(original);
  return status;
}

QfStatus qf_find_harm(const QfLayerStudy *study, const QfLayerSites *sites, QfComparison *comparison) {
  QfArena arena = {0};
  estimate(&arena, sites, comparison);
  Inquiry inquiry = {&arena, study, comparison, .is_tried = QF_NEW(&arena, bool, sites->count)};
  bool measures = !study->only_estimates && next_suspect(&inquiry) != SIZE_MAX;
  QfStatus status = measures ? measure_suspects(&inquiry, sites) : QF_OK;
  double sum = 0;
  QF_EACH (layer, &comparison->layers) sum += layer->harm;
  QF_EACH (layer, &comparison->layers) layer->harm_share = sum > 0 ? layer->harm / sum : 0;
  qf_arena_free(&arena);
  return status;
}
