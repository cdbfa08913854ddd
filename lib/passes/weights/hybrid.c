// Which weights a kernel with float activations reads rightly.
#include "passes/weights/hybrid.h"

#include <inttypes.h>
#include <mlir-c/Dialect/Quant.h>

#include "constants/deferred.h"

QfWeightForm qf_form_of(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  QfWeightForm form = {type.bits, -1, qf_as_int(qf_attr(qf_producer(value), QF_BLOCK_SIZE), 0)};
  if (type.quantized && mlirTypeIsAUniformQuantizedPerAxisType(type.element) &&
      mlirUniformQuantizedPerAxisTypeGetNumDims(type.element) > 1)
    form.axis = mlirUniformQuantizedPerAxisTypeGetQuantizedDimension(type.element);
  return form;
}

const char *qf_form_name(QfArena *arena, QfWeightForm form) {
  if (form.bits == 16) return "float16";
  if (form.block_size) return qf_arena_format(arena, "int%d in blocks of %" PRId64, form.bits, form.block_size);
  return qf_arena_format(arena, "int%d per %s", form.bits, form.axis < 0 ? "tensor" : "channel");
}

static int64_t last_size(const QfTensorType *type) { return type->rank > 0 ? type->shape[type->rank - 1] : 1; }

static const char *narrow_fault(unsigned traits, const QfTensorType *weight, QfWeightForm form) {
  if (form.block_size && (!(traits & QF_BLOCKS) || form.bits != 4))
    return "the kernel misreads these weights in blocks";
  if (form.block_size && (weight->rank != 2 || form.block_size < 0 || last_size(weight) % form.block_size))
    return "the rows are not a whole number of blocks";
  if (form.bits >= 8) return NULL;
  if (!(traits & QF_INT4)) return "the kernel takes no weights of under 8 bits";
  bool has_rows = weight->rank > 0 && weight->count > 0;
  if (traits & QF_BYTE_ROWS && has_rows && weight->count / weight->shape[0] * form.bits % 8)
    return "the kernel misreads rows that end in the middle of a byte";
  return NULL;
}

static const char *scale_fault(const QfOpRow *row, MlirOperation op, intptr_t operand, QfWeightForm form) {
  QfTensorType weight = qf_type_of(qf_operand(op, operand)), input = qf_type_of(qf_operand(op, row->input));
  int axis = qf_channel_axis(row, op, operand);
  if (form.axis >= 0 && !(row->runtime & QF_PER_CHANNEL))
    return "the kernel reads only the first of the weight's scales";
  if (form.axis >= 0) return form.axis == axis ? NULL : "the kernel reads the weight's scales along another axis";
  if (axis < 0 || weight.shape[axis] == 1) return NULL;
  if (row->runtime & QF_ALL_SCALES) return "the kernel reads a scale for each channel, and the weight has one";
  if (row->runtime & QF_GROUPS && last_size(&input) > last_size(&weight))
    return "the kernel needs a scale for each channel of a grouped convolution";
  return NULL;
}

// The axes before the last two that are not known to have size 1.
static int count_batch_axes(const QfTensorType *type) {
  int count = 0;
  for (int i = 0; i < type->rank - 2; i++) count += type->shape[i] != 1;
  return count;
}

static bool is_diagonal(const QfOpRow *row, MlirOperation op, intptr_t operand) {
  return row->runtime & QF_WHOLE && row->operands && qf_operand_rule(row, operand).role == QF_ROLE_WEIGHTS &&
         qf_type_of(qf_operand(op, operand)).rank == 1;
}

// What the kernel gets wrong for this op, whatever the weight's form.
static const char *kernel_fault(const QfOpRow *row, MlirOperation op, intptr_t operand) {
  QfTensorType input = qf_type_of(qf_operand(op, row->input));
  if (row->axis_rule == QF_AXIS_MATMUL && count_batch_axes(&input) > 1)
    return "without XNNPACK, the hybrid kernel mixes up the rows of an input with several batch axes";
  if (row->runtime & QF_BATCH_MAJOR && qf_as_bool(qf_attr(op, "time_major"), false))
    return "the hybrid kernel repeats a time-major sequence without resetting its state";
  return is_diagonal(row, op, operand) ? "the kernel reads diagonal recurrent weights as floats" : NULL;
}

const char *qf_hybrid_fault(const QfOpRow *row, MlirOperation op, intptr_t operand, QfWeightForm form) {
  if (form.bits > 8 || !(row->runtime & QF_HYBRID) || qf_operands_have(row->float_weights, operand))
    return "the kernel cannot read this weight without a dequantize";
  QfTensorType weight = qf_type_of(qf_operand(op, operand));
  const char *fault = narrow_fault(row->runtime, &weight, form);
  if (!fault) fault = scale_fault(row, op, operand, form);
  return fault ? fault : kernel_fault(row, op, operand);
}

// Whether the input's shape in the file leaves room for a fault: a batch of 1 can be resized, an unknown depth can be
// grouped, and XNNPACK fails the load of a hybrid matrix product whose input has no rank.
static bool depends_on_shape(const QfOpRow *row, MlirOperation op, QfWeightForm form) {
  QfTensorType input = qf_type_of(qf_operand(op, row->input));
  if (row->axis_rule == QF_AXIS_MATMUL) return input.rank != 2 && input.rank != 3;
  if (row->runtime & QF_MATRIX) return input.rank < 1;
  return row->runtime & QF_GROUPS && form.axis < 0 && (input.rank != 4 || last_size(&input) < 0);
}

// XNNPACK fails the load if a hybrid op has one.
static bool has_float16_bias(const QfOpRow *row, MlirOperation op) {
  MlirOperation source = qf_producer(qf_operand(op, row->bias));
  QfTensorType stored = qf_type_of(qf_operand(source, 0));
  return row->bias && qf_op_is(source, "tfl.dequantize") && stored.kind == QF_ELEMENT_FLOAT && stored.bits == 16;
}

bool qf_hybrid_is_best(const QfOpRow *row, MlirOperation op, intptr_t operand, QfWeightForm form) {
  if (row->runtime & QF_SLOW || !qf_is_f32(qf_result(op, 0))) return false;
  if (row->runtime & QF_MATRIX && qf_type_of(qf_operand(op, operand)).rank != 2) return false;
  return !depends_on_shape(row, op, form) && !has_float16_bias(row, op) && !qf_hybrid_fault(row, op, operand, form);
}
