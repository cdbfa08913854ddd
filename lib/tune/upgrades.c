// The order in which `tune` raises units: the most error removed for the least cost first.
#include "tune/upgrades.h"

#include <math.h>

// Costs are in layers with weights that leave the lowest rung. Size outweighs that: it is what users asked to save.
#define COST_WITHOUT_WEIGHTS 0.5
#define COST_PER_BYTE 1e-3

static QfSchemeId scheme_on(const QfUpgrades *moves, size_t unit, size_t rung) {
  return qf_unit_scheme(&moves->trials->model.units.items[unit], moves->ladder->rungs[rung]);
}

// Until its effect is measured, a higher rung is taken to add no error.
static QfUpgrade estimate(const QfUpgrades *moves, size_t unit, size_t rung) {
  QfUpgrade move = {
      .unit = unit, .from = scheme_on(moves, unit, moves->rungs[unit]), .to = scheme_on(moves, unit, rung)};
  const QfEffect *now = &moves->trials->effects[unit][move.from], *then = &moves->trials->effects[unit][move.to];
  int added_bits = qf_schemes[move.to].weight_bits - qf_schemes[move.from].weight_bits;
  move.gain = now->loss - then->loss;
  move.bytes = (double)moves->trials->model.units.items[unit].weight_elements * added_bits / 8;
  if (added_bits && now->is_measured && then->is_measured) move.bytes = fmax(then->size - now->size, 0);
  return move;
}

static double worth(const QfUpgrades *moves, const QfUpgrade *move, size_t rungs) {
  bool has_weights = moves->trials->model.units.items[move->unit].weight_elements;
  return move->gain / ((has_weights ? (double)rungs : COST_WITHOUT_WEIGHTS) + move->bytes * COST_PER_BYTE);
}

static bool find_best(const QfUpgrades *moves, double max_bytes, QfUpgrade *out_move, size_t *out_rung) {
  double best = -INFINITY;
  for (size_t unit = 0; unit < moves->trials->model.units.count; unit++) {
    for (size_t rung = moves->rungs[unit] + 1; rung < moves->ladder->count; rung++) {
      QfUpgrade move = estimate(moves, unit, rung);
      double value = worth(moves, &move, rung - moves->rungs[unit]);
      if (value <= best || move.bytes > max_bytes || (moves->only_gains && value <= 0)) continue;
      best = value;
      *out_move = move;
      *out_rung = rung;
    }
  }
  return best > -INFINITY;
}

QfStatus qf_upgrades_begin(QfTrials *trials, const QfLadder *ladder, QfUpgrades *out_moves) {
  size_t count = trials->model.units.count;
  *out_moves = (QfUpgrades){.trials = trials, .ladder = ladder, .rungs = QF_NEW(trials->arena, size_t, count)};
  for (size_t unit = 0; unit < count; unit++) QF_TRY(qf_measure_effect(trials, unit, ladder->rungs[0]));
  return QF_OK;
}

// Twice the bits leave a 256th of the error, which is not worth a trial.
static bool needs_trial(const QfUpgrades *moves, const QfUpgrade *move) {
  if (move->to == QF_SCHEME_FLOAT || moves->trials->effects[move->unit][move->to].is_measured) return false;
  return qf_schemes[move->to].weight_bits == qf_schemes[move->from].weight_bits;
}

QfStatus qf_upgrades_find_next(QfUpgrades *moves, double max_bytes, bool *out_found) {
  QfUpgrade move = {0};
  size_t rung = 0;
  while ((*out_found = find_best(moves, max_bytes, &move, &rung))) {
    if (needs_trial(moves, &move)) {
      QF_TRY(qf_measure_effect(moves->trials, move.unit, move.to));
      continue;
    }
    moves->rungs[move.unit] = rung;
    QF_PUSH(moves->trials->arena, &moves->found, move);
    // The unit's next move starts from what is left of its error.
    return rung + 1 < moves->ladder->count ? qf_measure_effect(moves->trials, move.unit, move.to) : QF_OK;
  }
  return QF_OK;
}

QfStatus qf_upgrades_mix(QfUpgrades *moves, size_t count, QfMix **out_mix) {
  for (bool found = true; found && moves->found.count < count;) QF_TRY(qf_upgrades_find_next(moves, INFINITY, &found));
  QfSchemeId *schemes = qf_mix_schemes(moves->trials, qf_uniform_mix(moves->trials, moves->ladder->rungs[0]));
  for (size_t i = 0; i < QF_MIN(count, moves->found.count); i++)
    schemes[moves->found.items[i].unit] = moves->found.items[i].to;
  *out_mix = qf_mix_of(moves->trials, schemes);
  return QF_OK;
}
