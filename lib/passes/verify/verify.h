// What the files of qf-verify's rules share.
#ifndef QF_PASSES_VERIFY_VERIFY_H
#define QF_PASSES_VERIFY_VERIFY_H

#include "ir/pass.h"

extern const QfPass qf_verify;

// Records that the op breaks a rule of the runtime. `value` is the tensor at fault, or null for the op's first result.
// `rule` is a fixed phrase that says what the runtime does wrong; `detail` may be NULL.
void qf_breach(QfPassRun *run, MlirOperation op, MlirValue value, const char *rule, const char *detail);

// The rules for scales, and for the weights of ops with float activations. Called for every op.
void qf_verify_weights_op(QfPassRun *run, MlirOperation op);
// The rules for ops with integer activations. Called for every op.
void qf_verify_static_op(QfPassRun *run, MlirOperation op);

// target_ops.c
typedef struct {
  bool is_early;
} QfCheckOpsOptions;
// Fails if the job's target cannot run an op, whatever it is made into. The job needs a recipe.
extern const QfPass qf_check_ops;
// Records each op that the target's accelerator leaves to the CPU.
void qf_report_ops_on_cpu(QfPassRun *run);
// One note, if the model is unfit for a target that is based on the job's.
void qf_note_unfit_targets(QfPassRun *run);

#endif
