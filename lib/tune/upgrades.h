// The order in which `tune` raises units: the most error removed for the least cost first.
#ifndef QF_TUNE_UPGRADES_H
#define QF_TUNE_UPGRADES_H

#include "tune/trials.h"

enum { QF_MAX_RUNGS = 3 };

// The schemes that a unit may have, from the lowest.
typedef struct {
  size_t count;
  QfSchemeId rungs[QF_MAX_RUNGS];
} QfLadder;

typedef struct {
  size_t unit;
  QfSchemeId from, to;
  double gain;   // The loss that it should remove.
  double bytes;  // That it adds.
} QfUpgrade;

// Moves are found as they are asked for, since a move's worth takes a trial to learn.
typedef struct {
  QfTrials *trials;
  const QfLadder *ladder;
  bool only_gains;  // Leaves out the moves that remove no error.
  size_t *rungs;    // Of each unit, after all the moves so far.
  QF_VEC(QfUpgrade) found;
} QfUpgrades;

// Measures every unit on the lowest rung.
QfStatus qf_upgrades_begin(QfTrials *trials, const QfLadder *ladder, QfUpgrades *out_moves);
// Adds the best move that adds at most `max_bytes` to `found`, if there is one.
QfStatus qf_upgrades_find_next(QfUpgrades *moves, double max_bytes, bool *out_found);
// The mix after the first `count` moves, or after all if there are fewer.
QfStatus qf_upgrades_mix(QfUpgrades *moves, size_t count, QfMix **out_mix);

#endif
