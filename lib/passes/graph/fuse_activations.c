// qf-fuse-activations: lets the op before a ReLU do the clamping.
#include "passes/graph/cleaner.h"

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  if (!row->activation) return;
  MlirValue operand = qf_operand(op, 0);
  MlirOperation source = qf_mergeable_source(c, operand, op);
  if (!source.ptr || !qf_try_to_clamp(c, source, qf_activation_limits(row->activation))) return;
  qf_note_cleaned(c, op, "activations fused");
  qf_absorb_op(c, op, operand, source);
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_fuse_activations = {
    .name = "qf-fuse-activations",
    .summary = "Fuse a ReLU into the op before it",
    .description =
        "Takes `tfl.relu`, `tfl.relu6` and `tfl.relu_n1_to_1`, also behind reshapes. The fused op's result gets the "
        "activation's name and index, so its statistics carry over.",
    .run = run,
};
