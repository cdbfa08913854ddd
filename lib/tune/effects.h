// Estimates what each group costs the outputs under a scheme, from one look at the layers of one model.
#ifndef QF_TUNE_EFFECTS_H
#define QF_TUNE_EFFECTS_H

#include "tune/trials.h"

// The loss that each group causes when all have the scheme, in the arena. `only_estimates` is as for `compare`.
QfStatus qf_find_effects(QfTrials *trials, QfSchemeId scheme, bool only_estimates, const double **out_losses);

#endif
