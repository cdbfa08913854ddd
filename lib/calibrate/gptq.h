// Rounds a module's int4 weights so that the ops' results on the samples change least.
#ifndef QF_CALIBRATE_GPTQ_H
#define QF_CALIBRATE_GPTQ_H

#include "execute/runner.h"
#include "ir/pass.h"

// Runs the samples to see what each deferred int4 weight is multiplied with. Then chooses its scales again, weighted by
// those activations, and replaces it with a constant in which each column makes up for the error of those rounded
// before it. A weight that multiplies nothing, or that no sample reaches, stays as it is. Needs no statistics. The
// result depends neither on the samples' order nor on the thread count. `name` is the model's, for messages.
QfStatus qf_compensate_int4(QfRunner *runner, const QfJob *job, MlirModule module, const char *name);

#endif
