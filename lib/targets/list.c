// The targets that users can name.
#include "targets/list.h"

extern const QfTarget qf_target_micro;

const QfTarget *const qf_targets[] = {&qf_target_litert, &qf_target_micro};
const char *const qf_target_names[] = {"litert", "micro", NULL};
