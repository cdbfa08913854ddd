// Searches for the recipe with the fewest raised layers that meets a budget.
#include "tune/tune.h"

#include <math.h>
#include <stdlib.h>

#include "tune/upgrades.h"

// For each scheme, the first ladder whose top meets the budget is climbed.
static const QfLadder ladders[] = {
    {2, {QF_SCHEME_INT8, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_INT8, QF_SCHEME_INT16X8}},
    {2, {QF_SCHEME_INT16X8, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_DYNAMIC_INT4, QF_SCHEME_DYNAMIC_INT8}},
    {3, {QF_SCHEME_DYNAMIC_INT4, QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_WEIGHT_INT4, QF_SCHEME_WEIGHT_INT8}},
    {2, {QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8}},
    {3, {QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8, QF_SCHEME_FLOAT16}},
    {2, {QF_SCHEME_WEIGHT_INT8, QF_SCHEME_FLOAT16}},
};

// What the float groups of an integer model become instead, if the budget still holds: integer again, or else faster.
static const QfSchemeId substitutes[] = {QF_SCHEME_INT16X8, QF_SCHEME_DYNAMIC_INT8};

// In dB. A mix that misses by this much on the screening samples is not tried on the others.
enum { HOPELESS = 3 };

typedef struct {
  QfTrials trials;
  const QfTuning *tuning;
  QfSchemeId lowest;
  QfUpgrades upgrades;
  size_t upgrade_count;  // That led to the mix.
  QfMix *mix;            // The best so far.
} Search;

static bool is_allowed(const Search *search, QfSchemeId scheme) {
  return qf_schemes[scheme].activation_bits ? search->tuning->allows_int16 : search->tuning->allows_float;
}

// The margin keeps the search from fitting the luck of its samples.
static QfStatus passes_search(Search *search, QfMix *mix, bool *out_passes) {
  QF_TRY(qf_mix_score(&search->trials, mix, QF_SEARCH_SAMPLES));
  *out_passes = mix->scores[QF_SEARCH_SAMPLES].sure_sqnr >= search->tuning->min_sqnr;
  return QF_OK;
}

static QfStatus meets_budget(Search *search, QfMix *mix, bool *out_meets) {
  *out_meets = true;
  for (QfSampleSet set = QF_SEARCH_SAMPLES; set <= QF_HELD_OUT_SAMPLES && *out_meets; set++) {
    if (!qf_baseline_sample_count(search->trials.baseline, set)) continue;
    QF_TRY(qf_mix_score(&search->trials, mix, set));
    *out_meets = !(mix->scores[set].sqnr < search->tuning->min_sqnr);
  }
  return QF_OK;
}

// Where the screening samples are much the fewer, a mix that is likely to fail, or slow to run, tries them first.
static QfStatus is_promising(Search *search, QfMix *mix, bool *out_promising) {
  const QfBaseline *baseline = search->trials.baseline;
  *out_promising = true;
  if (3 * qf_baseline_sample_count(baseline, QF_SCREENING_SAMPLES) >
      qf_baseline_sample_count(baseline, QF_SEARCH_SAMPLES))
    return QF_OK;
  QF_TRY(qf_mix_score(&search->trials, mix, QF_SCREENING_SAMPLES));
  *out_promising = mix->scores[QF_SCREENING_SAMPLES].sqnr >= search->tuning->min_sqnr - HOPELESS;
  return QF_OK;
}

static void keep_if_better(Search *search, QfMix *mix) {
  if (mix->scores[QF_SEARCH_SAMPLES].sqnr > search->mix->scores[QF_SEARCH_SAMPLES].sqnr) search->mix = mix;
}

// Gives NULL if no ladder reaches the budget; the mix is then the best top.
static QfStatus choose_ladder(Search *search, const QfLadder **out_ladder) {
  for (const QfLadder *ladder = *out_ladder = ladders; ladder < ladders + QF_COUNT(ladders); *out_ladder = ++ladder) {
    if (ladder->rungs[0] != search->lowest) continue;
    if (isnan(search->tuning->min_sqnr)) return QF_OK;
    QfSchemeId scheme = ladder->rungs[ladder->count - 1];
    QfMix *top = qf_uniform_mix(&search->trials, scheme);
    bool good = is_allowed(search, scheme);
    if (good && qf_schemes[scheme].activation_bits) QF_TRY(is_promising(search, top, &good));
    if (!good) continue;
    QF_TRY(meets_budget(search, top, &good));
    if (good) return QF_OK;
    keep_if_better(search, top);
  }
  *out_ladder = NULL;
  return QF_OK;
}

// A layer that leaves int8 loses its smoothing, so a model with only the helpful upgrades may do better than any top.
static QfStatus try_helpful_upgrades(Search *search, const QfLadder **out_ladder) {
  const QfLadder *ladder = &ladders[0];
  if (search->lowest != ladder->rungs[0] || !is_allowed(search, ladder->rungs[1])) return QF_OK;
  QF_TRY(qf_upgrades_begin(&search->trials, ladder, &search->upgrades));
  search->upgrades.only_gains = true;
  QfMix *top;
  bool meets;
  QF_TRY(qf_upgrades_mix(&search->upgrades, SIZE_MAX, &top));
  QF_TRY(meets_budget(search, top, &meets));
  keep_if_better(search, top);
  if (meets) *out_ladder = ladder;
  return QF_OK;
}

// Finds how many upgrades it takes, by doubling and then halving.
static QfStatus climb(Search *search) {
  size_t failing = 0;
  search->upgrade_count = SIZE_MAX;
  while (search->upgrade_count - failing > 1) {
    size_t count = search->upgrade_count == SIZE_MAX ? QF_MAX(2 * failing, 1) : (failing + search->upgrade_count) / 2;
    QfMix *mix;
    QF_TRY(qf_upgrades_mix(&search->upgrades, count, &mix));
    bool is_top = count > search->upgrades.found.count, passes = is_top;
    if (!is_top) QF_TRY(is_promising(search, mix, &passes));
    if (!is_top && passes) QF_TRY(passes_search(search, mix, &passes));
    if (passes) {
      search->mix = mix;
      search->upgrade_count = QF_MIN(count, search->upgrades.found.count);
    } else {
      failing = count;
    }
  }
  return QF_OK;
}

static QfStatus take_if_passing(Search *search, const QfSchemeId *schemes) {
  QfMix *mix = qf_mix_of(&search->trials, schemes);
  bool passes;
  QF_TRY(passes_search(search, mix, &passes));
  if (passes) search->mix = mix;
  return QF_OK;
}

// Takes back the upgrades that later ones made needless. One that should cost many times what there is to spare is kept
// without a trial.
static QfStatus prune(Search *search) {
  enum { DOUBT = 8 };
  double allowed = pow(10, -search->tuning->min_sqnr / 10);
  for (size_t i = search->upgrade_count; i-- > 0;) {
    const QfUpgrade *upgrade = &search->upgrades.found.items[i];
    QF_TRY(qf_mix_score(&search->trials, search->mix, QF_SEARCH_SAMPLES));
    double spare = allowed - pow(10, -search->mix->scores[QF_SEARCH_SAMPLES].sure_sqnr / 10);
    if (search->mix->schemes[upgrade->group] != upgrade->to || upgrade->gain > DOUBT * spare) continue;
    QfSchemeId *schemes = qf_mix_schemes(&search->trials, search->mix);
    schemes[upgrade->group] = upgrade->from;
    QF_TRY(take_if_passing(search, schemes));
  }
  return QF_OK;
}

static size_t count_conversions(const QfLayerGroups *model, const QfSchemeId *schemes) {
  size_t count = 0;
  QF_EACH (crossing, &model->crossings) {
    bool converts = false;
    int bits = qf_schemes[schemes[crossing->producer]].activation_bits;
    QF_EACH (consumer, &crossing->consumers) converts |= qf_schemes[schemes[*consumer]].activation_bits != bits;
    count += converts;
  }
  return count;
}

// Raises the stretches without weights that lie between raised groups, since that saves conversions.
static QfStatus close_gaps(Search *search) {
  const QfLayerGroups *model = &search->trials.model;
  QfSchemeId *schemes = qf_mix_schemes(&search->trials, search->mix);
  for (size_t i = 0; i < model->groups.count; i++) {
    if (model->groups.items[i].weight_elements || schemes[i] != search->lowest) continue;
    size_t before = count_conversions(model, schemes);
    schemes[i] = qf_group_scheme(&model->groups.items[i], search->upgrades.ladder->rungs[1]);
    if (count_conversions(model, schemes) >= before) schemes[i] = search->lowest;
  }
  return take_if_passing(search, schemes);
}

// If the held-out samples disagree, makes more upgrades, twice as many each time. The ladder's top has met the budget.
static QfStatus confirm(Search *search) {
  for (size_t extra = 0;; extra = 2 * extra + 1) {
    bool meets;
    QF_TRY(meets_budget(search, search->mix, &meets));
    if (meets || search->upgrade_count + extra / 2 > search->upgrades.found.count) return QF_OK;
    QF_TRY(qf_upgrades_mix(&search->upgrades, search->upgrade_count + extra, &search->mix));
  }
}

static QfStatus substitute(Search *search) {
  if (!qf_schemes[search->lowest].activation_bits || qf_schemes[search->upgrades.ladder->rungs[1]].activation_bits)
    return QF_OK;
  for (const QfSchemeId *scheme = substitutes; scheme < substitutes + QF_COUNT(substitutes); scheme++) {
    QfSchemeId *schemes = qf_mix_schemes(&search->trials, search->mix);
    for (size_t i = 0; i < search->trials.model.groups.count; i++) {
      if (schemes[i] != search->lowest) schemes[i] = qf_group_scheme(&search->trials.model.groups.items[i], *scheme);
    }
    QfMix *mix = qf_mix_of(&search->trials, schemes);
    bool good = is_allowed(search, *scheme);
    if (good) QF_TRY(is_promising(search, mix, &good));
    if (good) QF_TRY(passes_search(search, mix, &good));
    if (good) QF_TRY(meets_budget(search, mix, &good));
    if (!good) continue;
    search->mix = mix;
    break;
  }
  return QF_OK;
}

// Makes the best upgrades that fit in the size, and takes the last ones back if they were larger than expected.
static QfStatus fill(Search *search, const QfLadder *ladder) {
  QfMix *lowest = qf_uniform_mix(&search->trials, search->lowest);
  double left = (double)search->tuning->max_size - (double)lowest->size;
  QF_TRY(qf_upgrades_begin(&search->trials, ladder, &search->upgrades));
  for (bool found = true; found;) {
    QF_TRY(qf_upgrades_find_next(&search->upgrades, left, &found));
    if (found) left -= search->upgrades.found.items[search->upgrades.found.count - 1].bytes;
  }
  for (size_t count = search->upgrades.found.count;;) {
    QF_TRY(qf_upgrades_mix(&search->upgrades, count, &search->mix));
    QF_TRY(qf_mix_score(&search->trials, search->mix, QF_SEARCH_SAMPLES));
    double excess = (double)search->mix->size - (double)search->tuning->max_size;
    if (excess <= 0) return QF_OK;
    while (excess > 0 && count) excess -= search->upgrades.found.items[--count].bytes;
  }
}

static QfStatus run_search(Search *search) {
  uint64_t max_size = search->tuning->max_size ? search->tuning->max_size : UINT64_MAX;
  bool has_floor = !isnan(search->tuning->min_sqnr), meets;
  search->mix = qf_uniform_mix(&search->trials, search->lowest);
  QF_TRY(meets_budget(search, search->mix, &meets));
  if ((meets && has_floor) || search->mix->size > max_size) return QF_OK;
  const QfLadder *ladder;
  QF_TRY(choose_ladder(search, &ladder));
  if (ladder && !has_floor) return fill(search, ladder);
  QF_TRY(ladder ? qf_upgrades_begin(&search->trials, ladder, &search->upgrades)
                : try_helpful_upgrades(search, &ladder));
  if (!ladder) return QF_OK;
  QF_TRY(climb(search));
  QF_TRY(prune(search));
  QF_TRY(close_gaps(search));
  QF_TRY(confirm(search));
  QF_TRY(substitute(search));
  return search->mix->size > max_size ? fill(search, ladder) : QF_OK;
}

static int compare_harm(const void *a, const void *b) {
  const QfRaisedGroup *first = a, *second = b;
  if (first->sqnr < second->sqnr || first->sqnr > second->sqnr) return first->sqnr < second->sqnr ? -1 : 1;
  return (first->group > second->group) - (first->group < second->group);
}

static void list_raised(const Search *search, QfTuned *tuned) {
  const QfTrials *trials = &search->trials;
  for (size_t i = 0; i < trials->model.groups.count; i++) {
    if (search->mix->schemes[i] == search->lowest) continue;
    const QfEffect *effect = &trials->effects[i][search->lowest];
    QfRaisedGroup raised = {&trials->model.groups.items[i], search->mix->schemes[i],
                            effect->is_measured ? effect->sqnr : NAN};
    QF_PUSH(&tuned->arena, &tuned->raised, raised);
  }
  if (tuned->raised.count) qsort(tuned->raised.items, tuned->raised.count, sizeof *tuned->raised.items, compare_harm);
}

static bool is_within_budget(const QfTuning *tuning, double sqnr, uint64_t size) {
  return !(sqnr < tuning->min_sqnr) && (!tuning->max_size || size <= tuning->max_size);
}

// The last word is that of the very bytes that are written.
static QfStatus conclude(Search *search, QfTuned *tuned) {
  QfTrials *trials = &search->trials;
  QfMix *mix = search->mix;
  tuned->search_samples = qf_baseline_sample_count(trials->baseline, QF_SEARCH_SAMPLES);
  tuned->held_out_samples = qf_baseline_sample_count(trials->baseline, QF_HELD_OUT_SAMPLES);
  QfSampleSet check_set = tuned->held_out_samples ? QF_HELD_OUT_SAMPLES : QF_SEARCH_SAMPLES;
  QF_TRY(qf_mix_score(trials, mix, check_set));
  QF_TRY(qf_mix_recipe(trials, mix, &tuned->recipe));
  QfScore check = mix->scores[check_set];
  tuned->size = mix->size;
  tuned->search_sqnr = mix->scores[QF_SEARCH_SAMPLES].sqnr;
  if (is_within_budget(search->tuning, fmin(tuned->search_sqnr, check.sqnr), mix->size)) {
    QF_TRY(qf_score_final(trials, &tuned->recipe, check_set, &check, &tuned->size));
    tuned->is_met = is_within_budget(search->tuning, check.sqnr, tuned->size);
  }
  tuned->held_out_sqnr = tuned->held_out_samples ? check.sqnr : NAN;
  tuned->group_count = trials->model.groups.count;
  tuned->trials = trials->count;
  list_raised(search, tuned);
  return QF_OK;
}

QfStatus qf_tune(const QfTuning *tuning, QfTuned *out_tuned) {
  *out_tuned = (QfTuned){0};
  Search search = {.tuning = tuning, .lowest = tuning->recipe->fallback.scheme};
  QfStatus status = qf_trials_begin(&out_tuned->arena, tuning, &search.trials);
  if (!status) status = run_search(&search);
  if (!status) status = conclude(&search, out_tuned);
  qf_baseline_destroy(search.trials.baseline);
  return status;
}

void qf_tuned_free(QfTuned *tuned) {
  qf_recipe_free(&tuned->recipe);
  qf_arena_free(&tuned->arena);
  *tuned = (QfTuned){0};
}
