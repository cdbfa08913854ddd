// Searches for the recipe with the fewest raised layers that meets a budget.
#include "tune/tune.h"

#include <math.h>
#include <stdlib.h>

#include "tune/upgrades.h"

// For each scheme, the first ladder whose top meets the budget is climbed.
static const QfLadder ladders[] = {
    {2, {QF_SCHEME_INT8, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_INT8, QF_SCHEME_INT16X8}},
    {2, {QF_SCHEME_INT8X4, QF_SCHEME_INT8}},
    {3, {QF_SCHEME_INT8X4, QF_SCHEME_INT8, QF_SCHEME_WEIGHT_INT8}},
    {3, {QF_SCHEME_INT8X4, QF_SCHEME_INT8, QF_SCHEME_INT16X8}},
    {2, {QF_SCHEME_INT16X8, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_DYNAMIC_INT4, QF_SCHEME_DYNAMIC_INT8}},
    {3, {QF_SCHEME_DYNAMIC_INT4, QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_WEIGHT_INT4, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8}},
    {3, {QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8, QF_SCHEME_FLOAT16}},
    {2, {QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_FLOAT16}},
    {2, {QF_SCHEME_WEIGHT_INT8, QF_SCHEME_FLOAT16}},
};

// What the float groups of an integer model become instead, if the budget still holds: integer again, or else faster.
static const QfSchemeId substitutes[] = {QF_SCHEME_INT16X8, QF_SCHEME_DYNAMIC_INT8};

// These keep the number of trials from growing with the model. The climb ends within a twelfth of the best count.
enum { CLIMB_PRECISION = 12, MAX_PRUNINGS = 4, MAX_FAILED_PRUNINGS = 2 };

typedef struct {
  QfTrials trials;
  const QfTuning *tuning;
  QfSchemeId lowest;
  QfUpgrades upgrades;
  size_t upgrade_count;  // That led to the mix.
  QfMix *mix;            // The best so far.
} Search;

static bool has_held_out(const Search *search) {
  return qf_baseline_ranks(search->trials.baseline, QF_HELD_OUT_SAMPLES);
}

// `doubt` is for the search samples. The others have had no chance to flatter the mix.
static QfStatus meets_budget(Search *search, QfMix *mix, QfDoubt doubt, bool *out_meets) {
  QF_TRY(qf_mix_test(&search->trials, mix, QF_SEARCH_SAMPLES, doubt, out_meets));
  if (!*out_meets || !has_held_out(search)) return QF_OK;
  return qf_mix_test(&search->trials, mix, QF_HELD_OUT_SAMPLES, QF_AS_MEASURED, out_meets);
}

// A top needs no margin, since no search has picked it. One that fails is kept if it is the best so far.
static QfStatus is_high_enough(Search *search, QfMix *top, bool *out_enough) {
  QF_TRY(qf_mix_screen(&search->trials, top, out_enough));
  if (!*out_enough) QF_TRY(meets_budget(search, top, QF_AS_MEASURED, out_enough));
  if (!*out_enough && qf_mix_card(top, QF_SEARCH_SAMPLES)->loss < qf_mix_card(search->mix, QF_SEARCH_SAMPLES)->loss)
    search->mix = top;
  return QF_OK;
}

static bool can_climb(const Search *search, const QfLadder *ladder) {
  bool can = ladder->rungs[0] == search->lowest;
  for (size_t rung = 1; rung < ladder->count; rung++) can &= search->tuning->allows[ladder->rungs[rung]];
  return can;
}

// Gives NULL if no ladder reaches the budget; the mix is then the best top.
static QfStatus choose_ladder(Search *search, const QfLadder **out_ladder) {
  for (const QfLadder *ladder = *out_ladder = ladders; ladder < ladders + QF_COUNT(ladders); *out_ladder = ++ladder) {
    if (!can_climb(search, ladder)) continue;
    bool is_enough = qf_budget_is_empty(&search->tuning->budget);
    if (!is_enough)
      QF_TRY(is_high_enough(search, qf_uniform_mix(&search->trials, ladder->rungs[ladder->count - 1]), &is_enough));
    if (is_enough) return QF_OK;
  }
  *out_ladder = NULL;
  return QF_OK;
}

// A layer that leaves int8 loses its smoothing, so a model with only the helpful upgrades may do better than any top.
static QfStatus try_helpful_upgrades(Search *search, const QfLadder **out_ladder) {
  const QfLadder *ladder = &ladders[0];
  if (!can_climb(search, ladder)) return QF_OK;
  bool is_enough;
  QF_TRY(qf_upgrades_list(&search->upgrades, ladder, INFINITY, true));
  QF_TRY(is_high_enough(search, qf_upgrades_mix(&search->upgrades, SIZE_MAX), &is_enough));
  if (is_enough) *out_ladder = ladder;
  return QF_OK;
}

// Finds how many upgrades it takes. That may be 2 or 200, so it is their ratio that each trial halves.
static QfStatus climb(Search *search) {
  size_t failing = 0, passing = search->upgrades.found.count;
  while (passing - failing > QF_MAX(passing / CLIMB_PRECISION, 1)) {
    size_t count = (size_t)sqrt((double)(failing + 1) * (double)passing);
    bool passes;
    QF_TRY(qf_mix_screen(&search->trials, qf_upgrades_mix(&search->upgrades, count), &passes));
    *(passes ? &passing : &failing) = count;
  }
  search->upgrade_count = passing;
  search->mix = qf_upgrades_mix(&search->upgrades, passing);
  return QF_OK;
}

static QfStatus take_if_passing(Search *search, const QfSchemeId *schemes, bool *out_passes) {
  QfMix *mix = qf_mix_of(&search->trials, schemes);
  QF_TRY(qf_mix_screen(&search->trials, mix, out_passes));
  if (*out_passes) search->mix = mix;
  return QF_OK;
}

// Takes back upgrades that the last one may have made needless. Only the weakest have a chance, and only in a short
// list: in a long one, each is too small a part of the whole to be worth its trial.
static QfStatus prune(Search *search) {
  const QfUpgrade *upgrades = search->upgrades.found.items;
  bool *is_tried = QF_NEW(search->trials.arena, bool, search->upgrade_count);
  if (search->upgrade_count >= (size_t)2 * CLIMB_PRECISION) return QF_OK;
  for (size_t tries = 0, failures = 0; tries < MAX_PRUNINGS && failures < MAX_FAILED_PRUNINGS; tries++) {
    size_t weakest = SIZE_MAX;
    for (size_t i = 0; i + 1 < search->upgrade_count; i++) {
      if (is_tried[i] || search->mix->schemes[upgrades[i].group] != upgrades[i].to) continue;
      if (weakest == SIZE_MAX || upgrades[i].gain < upgrades[weakest].gain) weakest = i;
    }
    if (weakest == SIZE_MAX) break;
    is_tried[weakest] = true;
    QfSchemeId *schemes = qf_mix_schemes(&search->trials, search->mix);
    schemes[upgrades[weakest].group] = upgrades[weakest].from;
    bool passes;
    QF_TRY(take_if_passing(search, schemes, &passes));
    failures += !passes;
  }
  return QF_OK;
}

static size_t count_conversions(const QfLayerGroups *model, const QfSchemeId *schemes) {
  size_t count = 0;
  QF_EACH (crossing, &model->crossings) {
    bool converts = false;
    if (crossing->producer == SIZE_MAX) continue;
    int bits = qf_schemes[schemes[crossing->producer]].activation_bits;
    QF_EACH (consumer, &crossing->consumers) converts |= qf_schemes[schemes[*consumer]].activation_bits != bits;
    count += converts;
  }
  return count;
}

// Raises the stretches without weights that lie between raised groups, since that saves conversions.
static QfStatus close_gaps(Search *search) {
  const QfLayerGroups *model = &search->trials.model;
  const QfLadder *ladder = search->upgrades.ladder;
  QfSchemeId *schemes = qf_mix_schemes(&search->trials, search->mix);
  for (size_t i = 0; i < model->groups.count; i++) {
    if (model->groups.items[i].weight_elements || schemes[i] != search->lowest) continue;
    size_t before = count_conversions(model, schemes);
    schemes[i] = qf_group_scheme(&search->trials, i, ladder->rungs[ladder->count - 1]);
    if (count_conversions(model, schemes) >= before) schemes[i] = search->lowest;
  }
  bool passes;
  return take_if_passing(search, schemes, &passes);
}

// Makes more upgrades, twice as many each time. False if there are none left.
static bool raise_further(Search *search, size_t *step) {
  QfMix *top = qf_upgrades_mix(&search->upgrades, SIZE_MAX);
  if (search->mix->schemes == top->schemes) return false;
  search->upgrade_count += *step = QF_MAX(2 * *step, QF_MAX(search->upgrade_count / CLIMB_PRECISION, 1));
  search->mix = qf_upgrades_mix(&search->upgrades, search->upgrade_count);
  return true;
}

// The trials that were stopped early may have been wrong, and the held-out samples may disagree.
static QfStatus confirm(Search *search) {
  size_t step = 0;
  bool meets;
  do {
    QF_TRY(meets_budget(search, search->mix, QF_WITH_MARGIN, &meets));
  } while (!meets && raise_further(search, &step));
  return QF_OK;
}

static QfStatus substitute(Search *search) {
  if (!qf_schemes[search->lowest].activation_bits) return QF_OK;
  for (const QfSchemeId *scheme = substitutes; scheme < substitutes + QF_COUNT(substitutes); scheme++) {
    if (!search->tuning->allows[*scheme] || *scheme == search->lowest) continue;
    QfSchemeId *schemes = qf_mix_schemes(&search->trials, search->mix);
    for (size_t i = 0; i < search->trials.model.groups.count; i++) {
      if (!qf_schemes[schemes[i]].activation_bits) schemes[i] = qf_group_scheme(&search->trials, i, *scheme);
    }
    QfMix *mix = qf_mix_of(&search->trials, schemes);
    bool meets;
    QF_TRY(meets_budget(search, mix, QF_WITH_MARGIN, &meets));
    if (!meets) continue;
    search->mix = mix;
    break;
  }
  return QF_OK;
}

// Makes the best upgrades that fit in the size, and takes the last ones back if they were larger than expected.
static QfStatus fill(Search *search, const QfLadder *ladder) {
  double max_size = (double)search->tuning->max_size;
  double left = max_size - (double)qf_uniform_mix(&search->trials, search->lowest)->outcome->size;
  QF_TRY(qf_upgrades_list(&search->upgrades, ladder, left, false));
  for (size_t count = search->upgrades.found.count;;) {
    search->mix = qf_upgrades_mix(&search->upgrades, search->upgrades.found.count = search->upgrade_count = count);
    QF_TRY(qf_mix_build(&search->trials, search->mix));
    double excess = (double)search->mix->outcome->size - max_size;
    if (excess <= 0) return QF_OK;
    while (excess > 0 && count) excess -= search->upgrades.found.items[--count].bytes;
  }
}

// Without a limit on the score there is no search, so the curve needs points of its own.
static QfStatus sketch_curve(Search *search, const QfLadder *ladder) {
  enum { POINTS = 4 };
  QF_TRY(qf_upgrades_list(&search->upgrades, ladder, INFINITY, false));
  for (size_t point = 0; point <= POINTS; point++) {
    QfMix *mix = qf_upgrades_mix(&search->upgrades, search->upgrades.found.count * point / POINTS);
    QF_TRY(qf_mix_score(&search->trials, mix, QF_SEARCH_SAMPLES, SIZE_MAX));
  }
  return QF_OK;
}

static bool is_too_large(const Search *search) {
  return search->tuning->max_size && search->mix->outcome->size > search->tuning->max_size;
}

static QfStatus search_for_score(Search *search) {
  const QfBudget *budget = &search->tuning->budget;
  bool meets;
  QF_TRY(meets_budget(search, search->mix, has_held_out(search) ? QF_AS_MEASURED : QF_WITH_MARGIN, &meets));
  QF_TRY(qf_budget_check_applies(budget, qf_mix_card(search->mix, QF_SEARCH_SAMPLES)));
  if (meets || is_too_large(search)) return QF_OK;
  const QfLadder *ladder;
  QF_TRY(choose_ladder(search, &ladder));
  QF_TRY(ladder ? qf_upgrades_list(&search->upgrades, ladder, INFINITY, false) : try_helpful_upgrades(search, &ladder));
  if (!ladder) {
    search->upgrades.ladder = NULL;
    return QF_OK;
  }
  QF_TRY(climb(search));
  QF_TRY(prune(search));
  QF_TRY(close_gaps(search));
  QF_TRY(confirm(search));
  QF_TRY(substitute(search));
  return is_too_large(search) ? fill(search, ladder) : QF_OK;
}

static QfStatus search_for_size(Search *search) {
  const QfLadder *ladder;
  QF_TRY(qf_mix_build(&search->trials, search->mix));
  QF_TRY(choose_ladder(search, &ladder));
  if (!ladder || is_too_large(search)) return QF_OK;
  if (search->tuning->wants_curve) QF_TRY(sketch_curve(search, ladder));
  return fill(search, ladder);
}

static QfStatus score_wholly(Search *search, bool *out_meets) {
  *out_meets = true;
  for (QfSampleSet set = QF_SEARCH_SAMPLES; set < QF_SAMPLE_SETS; set++) {
    if (!qf_baseline_ranks(search->trials.baseline, set)) continue;
    QF_TRY(qf_mix_score(&search->trials, search->mix, set, SIZE_MAX));
    *out_meets &= qf_budget_holds(&search->tuning->budget, qf_mix_card(search->mix, set), QF_AS_MEASURED);
  }
  *out_meets &= !is_too_large(search);
  return QF_OK;
}

// The last word is that of the very bytes that are written, on every sample.
static QfStatus build_final(Search *search, bool *out_meets) {
  size_t step = 0;
  do {
    search->mix = qf_final_mix(&search->trials, search->mix);
    QF_TRY(score_wholly(search, out_meets));
  } while (!*out_meets && search->upgrades.ladder && !is_too_large(search) && raise_further(search, &step));
  return QF_OK;
}

static int compare_harm(const void *a, const void *b) {
  const QfRaisedGroup *first = a, *second = b;
  if (first->sqnr < second->sqnr || first->sqnr > second->sqnr) return first->sqnr < second->sqnr ? -1 : 1;
  return (first->group > second->group) - (first->group < second->group);
}

// A group's SQNR follows from its share of the loss.
static void list_raised(Search *search, QfTuned *tuned) {
  QfTrials *trials = &search->trials;
  const QfScorecard *lowest = qf_mix_card(qf_uniform_mix(trials, search->lowest), QF_SEARCH_SAMPLES);
  const double *losses = search->upgrades.losses[search->lowest];
  for (size_t i = 0; i < trials->model.groups.count; i++) {
    if (search->mix->schemes[i] == search->lowest) continue;
    double sqnr = losses ? lowest->sqnr - 10 * log10(losses[i] / lowest->loss) : NAN;
    QF_PUSH(&tuned->arena, &tuned->raised,
            (QfRaisedGroup){&trials->model.groups.items[i], search->mix->schemes[i], sqnr});
  }
  if (tuned->raised.count) qsort(tuned->raised.items, tuned->raised.count, sizeof *tuned->raised.items, compare_harm);
}

static QfStatus conclude(Search *search, QfTuned *tuned) {
  QfTrials *trials = &search->trials;
  QF_TRY(build_final(search, &tuned->is_met));
  for (QfSampleSet set = QF_SEARCH_SAMPLES; set < QF_SAMPLE_SETS; set++)
    tuned->cards[set] = *qf_mix_card(search->mix, set);
  tuned->size = search->mix->outcome->size;
  tuned->group_count = trials->model.groups.count;
  list_raised(search, tuned);
  QF_EACH (item, &trials->outcomes) {
    const QfOutcome *outcome = *item;
    QfCurvePoint point = {outcome->size, outcome->raised, outcome->sheets[QF_SEARCH_SAMPLES].card,
                          outcome == search->mix->outcome};
    if (point.card.samples) QF_PUSH(&tuned->arena, &tuned->curve, point);
  }
  tuned->trials = tuned->curve.count;
  return qf_mix_recipe(trials, search->mix, &tuned->recipe);
}

QfStatus qf_tune(const QfTuning *tuning, QfTuned *out_tuned) {
  *out_tuned = (QfTuned){0};
  Search search = {.tuning = tuning, .lowest = tuning->recipe->fallback.scheme};
  search.upgrades.trials = &search.trials;
  QfStatus status = qf_trials_begin(&out_tuned->arena, tuning, &search.trials);
  out_tuned->baseline = search.trials.baseline;
  QF_TRY(status);
  search.mix = qf_uniform_mix(&search.trials, search.lowest);
  QF_TRY(qf_budget_is_empty(&tuning->budget) ? search_for_size(&search) : search_for_score(&search));
  return conclude(&search, out_tuned);
}

void qf_tuned_free(QfTuned *tuned) {
  qf_baseline_destroy(tuned->baseline);
  qf_recipe_free(&tuned->recipe);
  qf_arena_free(&tuned->arena);
  *tuned = (QfTuned){0};
}
