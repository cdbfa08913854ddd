// qf-fuse-pads: lets a convolution pad its input, where an op before it adds the same zeros.
#include "passes/graph/cleaner.h"

static bool fills_with_zeros(MlirOperation pad) {
  QfConstant fill;
  if (!qf_operand(pad, 2).ptr) return true;
  return qf_constant_of(qf_operand(pad, 2), &fill) && fill.type.count == 1 && qf_constant_float(&fill, 0) == 0;
}

// Whether SAME gives the windows that these zeros do. Those past the last window do not matter.
static bool is_same_padding(const QfConvolution *convolution, int axis, int64_t size, const int64_t amounts[2]) {
  int64_t stride = convolution->strides[axis], span = (convolution->taps[axis] - 1) * convolution->dilations[axis] + 1;
  if (size < 0 && stride == 1) size = span;  // Any size gives the same answer.
  if (size < 1 || size > INT32_MAX) return false;
  int64_t windows = (size + stride - 1) / stride, before = QF_MAX((windows - 1) * stride + span - size, 0) / 2;
  if (amounts[0] != before || amounts[1] < 0 || amounts[1] > INT32_MAX) return false;
  int64_t padded = before + size + amounts[1];
  return padded >= span && (padded - span) / stride + 1 == windows;
}

static bool try_to_pad(QfCleaner *c, MlirOperation op) {
  const char *known = qf_objection(c, op);
  qf_set_attr(op, "padding", qf_string_attr(c->run->context, "SAME"));
  const char *objection = qf_objection(c, op);
  if (objection && objection != known) qf_set_attr(op, "padding", qf_string_attr(c->run->context, "VALID"));
  return !objection || objection == known;
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  MlirOperation pad = row->traits & QF_FILTERS ? qf_producer(qf_operand(op, 0)) : (MlirOperation){0};
  QfConvolution convolution;
  if (!pad.ptr || qf_row_or_empty(pad)->idiom != QF_PADS || !qf_convolution_of(op, &convolution) || convolution.pads)
    return;
  MlirValue input = qf_operand(pad, 0);
  QfTensorType type = qf_type_of(input);
  int64_t amounts[8];
  size_t count;
  if (!qf_is_plain_tensor(input) || type.rank != 4 || !fills_with_zeros(pad)) return;
  if (!qf_constant_ints(qf_operand(pad, 1), amounts, QF_COUNT(amounts), &count) || count != QF_COUNT(amounts)) return;
  if (amounts[0] || amounts[1] || amounts[6] || amounts[7]) return;
  for (int axis = 0; axis < 2; axis++)
    if (!is_same_padding(&convolution, axis, type.shape[1 + axis], amounts + 2 + 2 * axis)) return;
  if (!qf_may_merge(c, qf_operand(op, 0), op) || !try_to_pad(c, op)) return;
  qf_note_cleaned(c, pad, "pads fused");
  mlirOperationSetOperand(op, 0, input);
  qf_erase_with_constants(pad);
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_fuse_pads = {
    .name = "qf-fuse-pads",
    .summary = "Fuse a pad into the convolution after it",
    .description = "Where a VALID convolution reads exactly the zeros that SAME would add, it becomes SAME.",
    .run = run,
};
