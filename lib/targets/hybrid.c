// Which weights a kernel with float activations reads rightly.
#include "targets/hybrid.h"

#include <inttypes.h>
#include <mlir-c/Dialect/Quant.h>

#include "constants/deferred.h"
#include "numerics/format.h"

QfWeightForm qf_form_of(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  QfWeightForm form = {type.bits, -1, qf_as_int(qf_attr(qf_producer(value), QF_BLOCK_SIZE), 0)};
  if (type.quantized && mlirTypeIsAUniformQuantizedPerAxisType(type.element) &&
      mlirUniformQuantizedPerAxisTypeGetNumDims(type.element) > 1)
    form.axis = mlirUniformQuantizedPerAxisTypeGetQuantizedDimension(type.element);
  return form;
}

const char *qf_form_name(QfArena *arena, QfWeightForm form) {
  const QfNumberFormat *format = qf_weight_format(form.bits);
  if (format && format->is_float) return format->name;
  if (form.block_size) return qf_arena_format(arena, "int%d in blocks of %" PRId64, form.bits, form.block_size);
  return qf_arena_format(arena, "int%d per %s", form.bits, form.axis < 0 ? "tensor" : "channel");
}

static const char *packing_fault(const QfKernel *kernel, const QfTensorType *weight, QfWeightForm form) {
  const QfNumberFormat *format = qf_weight_format(form.bits);
  if (form.block_size && !(kernel->traits & QF_BLOCKS && format && format->block_size))
    return "the kernel misreads these weights in blocks";
  if (form.block_size && (weight->rank != 2 || form.block_size < 0 || weight->shape[1] % form.block_size))
    return "the rows are not a whole number of blocks";
  if (form.bits >= 8) return NULL;
  const char *usual = kernel->traits & QF_ANY_LOW_BITS ? "the kernel takes no weights of this width"
                                                       : "the kernel takes no weights of under 8 bits";
  const char *fault = qf_kernel_lacks(kernel, QF_WEIGHT_BITS(form.bits), usual);
  bool has_rows = weight->rank > 0 && weight->count > 0;
  if (!fault && kernel->traits & QF_BYTE_ROWS && has_rows && weight->count / weight->shape[0] * form.bits % 8)
    return "the kernel misreads rows that end in the middle of a byte";
  return fault;
}

static const char *scale_fault(const QfKernel *kernel, const QfTensorType *weight, QfWeightForm form, int axis) {
  if (form.axis < 0) {
    bool misses_scales = kernel->traits & QF_ALL_SCALES && axis >= 0 && weight->shape[axis] != 1;
    return misses_scales ? "the kernel reads a scale for each channel, and the weight has one" : NULL;
  }
  const char *fault = qf_kernel_lacks(kernel, QF_PER_CHANNEL, "the kernel reads only the first of the weight's scales");
  return fault || form.axis == axis ? fault : "the kernel reads the weight's scales along another axis";
}

static const char *first_fault(const QfKernel *kernel, intptr_t operand, QfWeightForm form, QfFaultKind kind) {
  static const char needs_dequantize[] = "the kernel cannot read this weight without a dequantize";
  if (form.bits > 8 || qf_operands_have(kernel->float_weights, operand)) return needs_dequantize;
  const QfKernelCall call = {qf_op_row(kernel->op), kernel->op, QF_HYBRID, operand, form};
  QfTensorType weight = qf_type_of(qf_operand(call.op, operand));
  const char *fault = qf_kernel_lacks(kernel, QF_HYBRID, needs_dequantize);
  if (!fault) fault = packing_fault(kernel, &weight, form);
  if (!fault) fault = scale_fault(kernel, &weight, form, qf_channel_axis(call.row, call.op, operand));
  return fault ? fault : qf_kernel_fault(kernel->target, &call, kind);
}

const char *qf_hybrid_fault(const QfKernel *kernel, intptr_t operand, QfWeightForm form) {
  return first_fault(kernel, operand, form, QF_WRONG);
}

bool qf_hybrid_is_best(const QfKernel *kernel, intptr_t operand, QfWeightForm form) {
  return qf_is_f32(qf_result(kernel->op, 0)) && !first_fault(kernel, operand, form, QF_SLOW);
}

const char *qf_dequantize_fault(const QfKernel *kernel, QfWeightForm form) {
  const QfKernelCall call = {.row = qf_op_row(kernel->op), .op = kernel->op, .kernel = QF_DEQUANTIZED, .form = form};
  return qf_kernel_fault(kernel->target, &call, QF_WRONG);
}
