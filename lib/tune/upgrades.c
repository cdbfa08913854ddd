// The order in which `tune` raises groups: the most error removed for the least cost first.
#include "tune/upgrades.h"

#include <math.h>

#include "tune/effects.h"

// Costs are in layers with weights that leave the lowest rung. Size outweighs that: it is what users asked to save.
#define COST_WITHOUT_WEIGHTS 0.5
#define COST_PER_BYTE 1e-3

// What a higher rung leaves of the error is that of its weights, and int16 kernels are too slow to study.
static QfSchemeId stand_in(const QfLadder *ladder, size_t rung) {
  return rung && ladder->rungs[rung] == QF_SCHEME_INT16X8 ? QF_SCHEME_WEIGHT_INT8 : ladder->rungs[rung];
}

// Twice the bits leave a 256th of the error, which is not worth a study unless it can be raised further.
static QfStatus study_rungs(QfUpgrades *upgrades) {
  const QfLadder *ladder = upgrades->ladder;
  for (size_t rung = 0; rung < ladder->count; rung++) {
    QfSchemeId scheme = stand_in(ladder, rung);
    bool is_top = rung + 1 == ladder->count;
    if (upgrades->losses[scheme] || (rung && !upgrades->trials->tuning->allows[scheme]) ||
        (is_top && qf_schemes[scheme].weight_bits > qf_schemes[ladder->rungs[rung - 1]].weight_bits))
      continue;
    QF_TRY(qf_find_effects(upgrades->trials, scheme, rung > 0, &upgrades->losses[scheme]));
  }
  return QF_OK;
}

static double loss_on(const QfUpgrades *upgrades, size_t group, size_t rung) {
  const double *losses = upgrades->losses[stand_in(upgrades->ladder, rung)];
  return losses ? losses[group] : 0;
}

typedef struct {
  QfUpgrade upgrade;
  size_t rung;   // That it leads to.
  double worth;  // -inf if the group has no upgrade left.
} Step;

static Step best_step(const QfUpgrades *upgrades, size_t group, size_t from, double max_bytes) {
  const QfTrials *trials = upgrades->trials;
  const QfLadder *ladder = upgrades->ladder;
  double elements = (double)trials->model.groups.items[group].weight_elements;
  Step best = {.rung = from, .worth = -INFINITY};
  for (size_t rung = from + 1; rung < ladder->count; rung++) {
    QfUpgrade upgrade = {group, qf_group_scheme(trials, group, ladder->rungs[from]),
                         qf_group_scheme(trials, group, ladder->rungs[rung]),
                         .gain = loss_on(upgrades, group, from) - loss_on(upgrades, group, rung)};
    upgrade.bytes = elements * (qf_schemes[upgrade.to].weight_bits - qf_schemes[upgrade.from].weight_bits) / 8;
    double worth =
        upgrade.gain / ((elements ? (double)(rung - from) : COST_WITHOUT_WEIGHTS) + upgrade.bytes * COST_PER_BYTE);
    if (upgrade.to != upgrade.from && upgrade.bytes <= max_bytes && worth > best.worth)
      best = (Step){upgrade, rung, worth};
  }
  return best;
}

QfStatus qf_upgrades_list(QfUpgrades *upgrades, const QfLadder *ladder, double max_bytes, bool only_gains) {
  QfTrials *trials = upgrades->trials;
  size_t count = trials->model.groups.count;
  upgrades->ladder = ladder;
  upgrades->found.count = 0;
  if (!count) return QF_OK;
  QF_TRY(study_rungs(upgrades));
  Step *steps = QF_NEW(trials->arena, Step, count);
  size_t *rungs = QF_NEW(trials->arena, size_t, count);
  for (size_t group = 0; group < count; group++) steps[group] = best_step(upgrades, group, 0, max_bytes);
  for (;;) {
    size_t best = 0;
    for (size_t group = 1; group < count; group++) best = steps[group].worth > steps[best].worth ? group : best;
    if (!(steps[best].worth > (only_gains ? 0 : -INFINITY))) return QF_OK;
    if (steps[best].upgrade.bytes <= max_bytes) {
      QF_PUSH(trials->arena, &upgrades->found, steps[best].upgrade);
      max_bytes -= steps[best].upgrade.bytes;
      rungs[best] = steps[best].rung;
    }
    steps[best] = best_step(upgrades, best, rungs[best], max_bytes);
  }
}

QfMix *qf_upgrades_mix(const QfUpgrades *upgrades, size_t count) {
  QfTrials *trials = upgrades->trials;
  QfSchemeId *schemes = qf_mix_schemes(trials, qf_uniform_mix(trials, trials->tuning->recipe->fallback.scheme));
  for (size_t i = 0; i < QF_MIN(count, upgrades->found.count); i++)
    schemes[upgrades->found.items[i].group] = upgrades->found.items[i].to;
  return qf_mix_of(trials, schemes);
}
