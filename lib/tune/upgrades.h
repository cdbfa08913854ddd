// The order in which `tune` raises groups: the most error removed for the least cost first.
#ifndef QF_TUNE_UPGRADES_H
#define QF_TUNE_UPGRADES_H

#include "tune/trials.h"

enum { QF_MAX_RUNGS = 3 };

// The schemes that a group may have, from the lowest.
typedef struct {
  size_t count;
  QfSchemeId rungs[QF_MAX_RUNGS];
} QfLadder;

typedef struct {
  size_t group;
  QfSchemeId from, to;
  double gain;   // The loss that it should remove.
  double bytes;  // That it adds.
} QfUpgrade;

// Upgrades are found as they are asked for, since an upgrade's worth takes a trial to learn.
typedef struct {
  QfTrials *trials;
  const QfLadder *ladder;
  bool only_gains;  // Leaves out the upgrades that remove no error.
  size_t *rungs;    // Of each group, after all the upgrades so far.
  QF_VEC(QfUpgrade) found;
} QfUpgrades;

// Measures every group on the lowest rung.
QfStatus qf_upgrades_begin(QfTrials *trials, const QfLadder *ladder, QfUpgrades *out_upgrades);
// Adds the best upgrade that adds at most `max_bytes` to `found`, if there is one.
QfStatus qf_upgrades_find_next(QfUpgrades *upgrades, double max_bytes, bool *out_found);
// The mix after the first `count` upgrades, or after all if there are fewer.
QfStatus qf_upgrades_mix(QfUpgrades *upgrades, size_t count, QfMix **out_mix);

#endif
