// qf-verify's rules for scales, and for the weights of ops with float activations.
#include <float.h>
#include <inttypes.h>

#include "constants/deferred.h"
#include "passes/verify/verify.h"
#include "targets/hybrid.h"
#include "targets/support.h"

static void breach_at(QfPassRun *run, MlirOperation op, intptr_t operand, const char *rule) {
  qf_breach(run, op, qf_operand(op, operand), rule, qf_arena_format(&run->arena, "operand %" PRIdPTR, operand));
}

// The importer shows a scale that is zero, negative or NaN as FLT_MIN.
static void verify_scales(QfPassRun *run, MlirOperation op, MlirValue value) {
  if (!qf_type_of(value).quantized) return;
  QfArena scratch = {0};
  QfQuant quant;
  QfBlocks blocks = {0};
  bool has_zero = false;
  if (qf_quant_of(&scratch, mlirValueGetType(value), &quant))
    for (size_t i = 0; i < quant.count; i++) has_zero |= quant.scales[i] <= FLT_MIN;
  QfStatus status = qf_blocks_of(&scratch, value, &blocks);
  for (size_t i = 0; !status && i < blocks.count; i++) has_zero |= !(qf_float16_to_float(blocks.scales[i]) > 0);
  if (status) qf_breach(run, op, value, "the block scales do not fit the weight", status->message);
  if (has_zero) qf_breach(run, op, value, "a scale is not positive, for which XNNPACK fails the load", NULL);
  qf_status_free(status);
  qf_arena_free(&scratch);
}

// Old models store symmetric weights as uint8, with a zero point that the kernels ignore.
static bool has_zero_point(MlirValue weight) {
  QfArena scratch = {0};
  QfQuant quant;
  bool found = false;
  if (qf_quant_of(&scratch, mlirValueGetType(weight), &quant) && !quant.is_unsigned)
    for (size_t i = 0; i < quant.count; i++) found |= quant.zero_points[i] != 0;
  qf_arena_free(&scratch);
  return found;
}

static bool is_narrow(MlirValue weight) {
  QfTensorType type = qf_type_of(weight);
  return type.quantized || (type.kind == QF_ELEMENT_FLOAT && type.bits == 16);
}

static void verify_hybrid(QfPassRun *run, const QfOpRow *row, MlirOperation op) {
  QfKernel kernel = qf_kernel(qf_job_target(run->job), op);
  if (!(kernel.traits & QF_QUANTIZES)) return;
  intptr_t first_float = -1;
  bool has_narrow = false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue weight = qf_operand(op, i);
    if (!qf_operands_have(row->weights, i)) continue;
    // Some weights are right only as floats, even beside quantized ones.
    if (qf_is_f32(weight) && first_float < 0 && !qf_hybrid_fault(&kernel, i, (QfWeightForm){8, -1, 0})) first_float = i;
    if (!is_narrow(weight)) continue;
    has_narrow = true;
    const char *fault = qf_hybrid_fault(&kernel, i, qf_form_of(weight));
    if (!fault && has_zero_point(weight)) fault = "the kernel ignores the weight's zero point";
    if (fault) breach_at(run, op, i, fault);
  }
  if (kernel.traits & QF_WHOLE && has_narrow && first_float >= 0)
    breach_at(run, op, first_float, "the kernel cannot mix float and quantized weights");
}

void qf_verify_weights_op(QfPassRun *run, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) verify_scales(run, op, qf_result(op, i));
  const QfOpRow *row = qf_op_row(op);
  const char *fault = qf_op_fault(qf_job_target(run->job), op);
  if (fault) qf_breach(run, op, (MlirValue){0}, fault, NULL);
  if (row && row->weights && qf_is_f32(qf_result(op, 0))) verify_hybrid(run, row, op);
}
