// The targets that users can name.
#include "targets/list.h"

extern const QfTarget qf_target_gpu, qf_target_ethos_u;

const QfTarget *const qf_targets[] = {&qf_target_litert, &qf_target_gpu, &qf_target_micro, &qf_target_ethos_u, NULL};
const char *const qf_target_names[] = {"litert", "gpu", "micro", "ethos-u", NULL};
