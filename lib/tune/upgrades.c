// The order in which `tune` raises groups: the most error removed for the least cost first.
#include "tune/upgrades.h"

#include <math.h>

// Costs are in layers with weights that leave the lowest rung. Size outweighs that: it is what users asked to save.
#define COST_WITHOUT_WEIGHTS 0.5
#define COST_PER_BYTE 1e-3

static QfSchemeId scheme_on(const QfUpgrades *upgrades, size_t group, size_t rung) {
  return qf_group_scheme(&upgrades->trials->model.groups.items[group], upgrades->ladder->rungs[rung]);
}

// Until its effect is measured, a higher rung is taken to add no error.
static QfUpgrade estimate(const QfUpgrades *upgrades, size_t group, size_t rung) {
  QfUpgrade upgrade = {.group = group,
                       .from = scheme_on(upgrades, group, upgrades->rungs[group]),
                       .to = scheme_on(upgrades, group, rung)};
  const QfEffect *now = &upgrades->trials->effects[group][upgrade.from],
                 *then = &upgrades->trials->effects[group][upgrade.to];
  int added_bits = qf_schemes[upgrade.to].weight_bits - qf_schemes[upgrade.from].weight_bits;
  upgrade.gain = now->loss - then->loss;
  upgrade.bytes = (double)upgrades->trials->model.groups.items[group].weight_elements * added_bits / 8;
  if (added_bits && now->is_measured && then->is_measured) upgrade.bytes = fmax(then->size - now->size, 0);
  return upgrade;
}

static double worth(const QfUpgrades *upgrades, const QfUpgrade *upgrade, size_t rungs) {
  bool has_weights = upgrades->trials->model.groups.items[upgrade->group].weight_elements;
  return upgrade->gain / ((has_weights ? (double)rungs : COST_WITHOUT_WEIGHTS) + upgrade->bytes * COST_PER_BYTE);
}

static bool find_best(const QfUpgrades *upgrades, double max_bytes, QfUpgrade *out_upgrade, size_t *out_rung) {
  double best = -INFINITY;
  for (size_t group = 0; group < upgrades->trials->model.groups.count; group++) {
    for (size_t rung = upgrades->rungs[group] + 1; rung < upgrades->ladder->count; rung++) {
      QfUpgrade upgrade = estimate(upgrades, group, rung);
      double value = worth(upgrades, &upgrade, rung - upgrades->rungs[group]);
      if (value <= best || upgrade.bytes > max_bytes || (upgrades->only_gains && value <= 0)) continue;
      best = value;
      *out_upgrade = upgrade;
      *out_rung = rung;
    }
  }
  return best > -INFINITY;
}

QfStatus qf_upgrades_begin(QfTrials *trials, const QfLadder *ladder, QfUpgrades *out_upgrades) {
  size_t count = trials->model.groups.count;
  *out_upgrades = (QfUpgrades){.trials = trials, .ladder = ladder, .rungs = QF_NEW(trials->arena, size_t, count)};
  for (size_t group = 0; group < count; group++) QF_TRY(qf_measure_effect(trials, group, ladder->rungs[0]));
  return QF_OK;
}

// Twice the bits leave a 256th of the error, which is not worth a trial.
static bool needs_trial(const QfUpgrades *upgrades, const QfUpgrade *upgrade) {
  if (upgrade->to == QF_SCHEME_FLOAT || upgrades->trials->effects[upgrade->group][upgrade->to].is_measured)
    return false;
  return qf_schemes[upgrade->to].weight_bits == qf_schemes[upgrade->from].weight_bits;
}

QfStatus qf_upgrades_find_next(QfUpgrades *upgrades, double max_bytes, bool *out_found) {
  QfUpgrade upgrade = {0};
  size_t rung = 0;
  while ((*out_found = find_best(upgrades, max_bytes, &upgrade, &rung))) {
    if (needs_trial(upgrades, &upgrade)) {
      QF_TRY(qf_measure_effect(upgrades->trials, upgrade.group, upgrade.to));
      continue;
    }
    upgrades->rungs[upgrade.group] = rung;
    QF_PUSH(upgrades->trials->arena, &upgrades->found, upgrade);
    // The group's next upgrade starts from what is left of its error.
    return rung + 1 < upgrades->ladder->count ? qf_measure_effect(upgrades->trials, upgrade.group, upgrade.to) : QF_OK;
  }
  return QF_OK;
}

QfStatus qf_upgrades_mix(QfUpgrades *upgrades, size_t count, QfMix **out_mix) {
  for (bool found = true; found && upgrades->found.count < count;)
    QF_TRY(qf_upgrades_find_next(upgrades, INFINITY, &found));
  QfSchemeId *schemes = qf_mix_schemes(upgrades->trials, qf_uniform_mix(upgrades->trials, upgrades->ladder->rungs[0]));
  for (size_t i = 0; i < QF_MIN(count, upgrades->found.count); i++)
    schemes[upgrades->found.items[i].group] = upgrades->found.items[i].to;
  *out_mix = qf_mix_of(upgrades->trials, schemes);
  return QF_OK;
}
