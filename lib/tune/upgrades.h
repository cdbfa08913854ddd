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

// `{0}` but for the trials is empty.
typedef struct {
  QfTrials *trials;
  const double *losses[QF_SCHEME_COUNT];  // Of each group; NULL for a scheme that has not been studied.
  const QfLadder *ladder;
  QF_VEC(QfUpgrade) found;
} QfUpgrades;

// Lists the upgrades on the ladder anew, in their order, as far as they fit in `max_bytes` together. `only_gains`
// leaves out those that remove no error.
QfStatus qf_upgrades_list(QfUpgrades *upgrades, const QfLadder *ladder, double max_bytes, bool only_gains);
// The mix after the first `count` upgrades, or after all if there are fewer.
QfMix *qf_upgrades_mix(const QfUpgrades *upgrades, size_t count);

#endif
