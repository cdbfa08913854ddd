// The targets that users can name.
#ifndef QF_TARGETS_LIST_H
#define QF_TARGETS_LIST_H

#include "targets/target.h"

// In one order, with the default first. Both end with NULL.
extern const QfTarget *const qf_targets[];
extern const char *const qf_target_names[];

// `field` is an int, which is -1 if the option is not given.
#define QF_TARGET_OPTION(Type, field) \
  QF_CHOICE_OPTION(Type, field, "target", NULL, qf_target_names, "The runtime that will run the model (default litert)")

static inline const QfTarget *qf_chosen_target(int option) { return qf_targets[QF_MAX(option, 0)]; }
// The job's, or else that of the pass's own option.
static inline const QfTarget *qf_pass_target(const QfPassRun *run, int option) {
  return run->job->target ? run->job->target : qf_chosen_target(option);
}

#endif
