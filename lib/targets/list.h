// The targets that users can name.
#ifndef QF_TARGETS_LIST_H
#define QF_TARGETS_LIST_H

#include "targets/target.h"

// In one order, with the default first. The names end with NULL.
extern const QfTarget *const qf_targets[];
extern const char *const qf_target_names[];

// `field` is an int, which indexes `qf_targets`.
#define QF_TARGET_OPTION(Type, field) \
  QF_CHOICE_OPTION(Type, field, "target", "litert", qf_target_names, "The runtime that will run the model")

#endif
