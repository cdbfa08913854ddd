// Other forms of convolutions and matrix products.
#include <string.h>

#include "passes/legalize/replacement.h"

static const char *const strides[] = {"stride_h", "stride_w"};

static bool pads_to_same(const QfReplacement *r) {
  return r->type.rank == 4 && strcmp(qf_as_string(qf_attr(r->op, "padding"), ""), "SAME") == 0;
}

// An option, or 0 if it is out of all proportion.
static int64_t step_of(const QfReplacement *r, const char *name) {
  int64_t value = qf_as_int(qf_attr(r->op, name), 1);
  return value > 0 && value < 1 << 15 ? value : 0;
}

static bool is_modest_image(QfTensorType type) {
  return type.rank == 4 && type.shape[1] > 0 && type.shape[1] < INT32_MAX && type.shape[2] > 0 &&
         type.shape[2] < INT32_MAX;
}

static MlirValue emit_unpadded_copy(QfReplacement *r, QfTensorType type) {
  MlirValue value = qf_emit_copy(r, type, r->measured);
  qf_set_attr(qf_emitted_op(value), "padding", qf_string_attr(r->builder.context, "VALID"));
  return value;
}

static MlirValue pad_before_convolution(QfReplacement *r) {
  static const char *const dilations[] = {"dilation_h_factor", "dilation_w_factor"};
  QfTensorType input = qf_type_of(qf_old_operand(r, 0)), filter = qf_type_of(qf_old_operand(r, 1));
  if (!pads_to_same(r) || !is_modest_image(input) || !is_modest_image(filter) || !is_modest_image(r->type))
    return (MlirValue){0};
  int64_t paddings[8] = {0};
  for (ptrdiff_t axis = 1; axis <= 2; axis++) {
    int64_t window = (filter.shape[axis] - 1) * step_of(r, dilations[axis - 1]) + 1;
    int64_t total = QF_MAX((r->type.shape[axis] - 1) * step_of(r, strides[axis - 1]) + window - input.shape[axis], 0);
    paddings[2 * axis] = total / 2;
    paddings[2 * axis + 1] = total - total / 2;
  }
  MlirValue padded = qf_emit_pad(r, qf_old_operand(r, 0), paddings), value = emit_unpadded_copy(r, r->type);
  mlirOperationSetOperand(qf_emitted_op(value), 0, padded);
  return value;
}

// All that the windows cover, and then the middle of that.
static MlirValue crop_after_transpose_conv(QfReplacement *r) {
  QfTensorType filter = qf_type_of(qf_old_operand(r, 1)), input = qf_type_of(qf_old_operand(r, 2)), full = r->type;
  if (!pads_to_same(r) || r->type.count < 1 || !is_modest_image(filter) || !is_modest_image(input))
    return (MlirValue){0};
  int64_t begin[4] = {0}, cropped = 0;
  for (int i = 1; i <= 2; i++) {
    full.shape[i] = (input.shape[i] - 1) * step_of(r, strides[i - 1]) + filter.shape[i];
    if (full.shape[i] < r->type.shape[i]) return (MlirValue){0};
    begin[i] = (full.shape[i] - r->type.shape[i]) / 2;
    cropped |= full.shape[i] - r->type.shape[i];
  }
  MlirValue shape = qf_emit_ints(r, full.shape, 4, 0), whole = emit_unpadded_copy(r, full);
  mlirOperationSetOperand(qf_emitted_op(whole), 0, shape);
  if (!cropped) return whole;
  MlirValue from = qf_emit_ints(r, begin, 4, 0), sizes = qf_emit_ints(r, r->type.shape, 4, 0);
  return qf_emit_op(r, (QfOpSpec){.name = "tfl.slice", .operands = QF_VALUES(whole, from, sizes)}, r->type,
                    r->measured);
}

static bool is_adjoint(const QfReplacement *r, const char *name) { return qf_as_bool(qf_attr(r->op, name), false); }

static MlirValue transpose_left_first(QfReplacement *r) {
  MlirValue left = qf_old_operand(r, 0);
  QfTensorType type = qf_type_of(left), turned = type;
  if (!is_adjoint(r, "adj_x") || type.rank < 2) return (MlirValue){0};
  int64_t order[QF_MAX_TENSOR_RANK];
  for (int i = 0; i < type.rank; i++) order[i] = i < type.rank - 2 ? i : 2 * type.rank - 3 - i;
  for (int i = 0; i < type.rank; i++) turned.shape[i] = type.shape[order[i]];
  MlirValue permutation = qf_emit_ints(r, order, type.rank, 0);
  left = qf_emit_op(r, (QfOpSpec){.name = "tfl.transpose", .operands = QF_VALUES(left, permutation)}, turned,
                    qf_measured_of(left));
  MlirValue value = qf_emit_copy(r, r->type, r->measured);
  mlirOperationSetOperand(qf_emitted_op(value), 0, left);
  qf_set_attr(qf_emitted_op(value), "adj_x", mlirBoolAttrGet(r->builder.context, false));
  return value;
}

// A matrix on the right that is read transposed has a row for each output, as a fully connected op's weights do.
static MlirValue product_as_fully_connected(QfReplacement *r) {
  MlirValue left = qf_old_operand(r, 0), right = qf_old_operand(r, 1);
  if (is_adjoint(r, "adj_x") || !is_adjoint(r, "adj_y") || !qf_is_f32(left) || !qf_is_f32(right) ||
      qf_type_of(right).rank != 2)
    return (MlirValue){0};
  QfOpSpec spec = {.name = "tfl.fully_connected",
                   .operands = QF_VALUES(left, right, qf_build_no_value(&r->builder)),
                   .attributes = QF_ATTRS(qf_no_activation(r), qf_string_field(r, "weights_format", "DEFAULT"),
                                          qf_named("keep_num_dims", mlirBoolAttrGet(r->builder.context, true)))};
  return qf_emit_op(r, spec, r->type, r->measured);
}

static MlirValue fully_connected_on_rows(QfReplacement *r) {
  QfTensorType rows = r->type;
  if (rows.rank <= 2 || rows.count < 1) return (MlirValue){0};
  rows.shape[1] = rows.shape[rows.rank - 1];
  rows.shape[0] = rows.count / rows.shape[1];
  rows.rank = 2;
  MlirValue value = qf_emit_copy(r, rows, r->measured);
  qf_set_attr(qf_emitted_op(value), "keep_num_dims", mlirBoolAttrGet(r->builder.context, false));
  return qf_emit_reshape(r, value, r->type.rank, r->type.shape);
}

const QfEqualForm qf_layer_forms[] = {
    {"tfl.batch_matmul", transpose_left_first},        {"tfl.batch_matmul", product_as_fully_connected},
    {"tfl.conv_2d", pad_before_convolution},           {"tfl.fully_connected", fully_connected_on_rows},
    {"tfl.transpose_conv", crop_after_transpose_conv}, {0},
};
