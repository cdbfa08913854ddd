// qf-fold-to-integer: makes each marked op read and write the integers that surround it.
#include "constants/deferred.h"
#include "ir/tensors.h"
#include "ops/views.h"
#include "passes/static/passes.h"
#include "targets/support.h"

typedef struct {
  bool fold_weights;
} Options;

// The integers that `value` was dequantized from, or null.
static MlirValue integers_behind(MlirValue value) {
  MlirValue from = qf_viewed(value, QF_VIEW_DEQUANTIZE);
  return qf_type_of(from).quantized ? from : (MlirValue){0};
}

static bool is_quantize(MlirOperation op) {
  return qf_is_view(op, QF_VIEW_QUANTIZE) && mlirOperationGetNumResults(op) == 1;
}

// The quantize that is the only use of `value`, or null.
static MlirOperation quantize_after(MlirValue value) {
  MlirOperation op = qf_has_one_use(value) ? mlirOpOperandGetOwner(mlirValueGetFirstUse(value)) : (MlirOperation){0};
  return is_quantize(op) ? op : (MlirOperation){0};
}

static QfStatus check_surrounded(QfPassRun *run, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (qf_is_f32(qf_operand(op, i)) && !integers_behind(qf_operand(op, i)).ptr)
      return qf_pass_error(run, op, "is marked " QF_INTEGER ", but operand %d does not come from a dequantize", (int)i);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (qf_is_f32(qf_result(op, i)) && !quantize_after(qf_result(op, i)).ptr)
      return qf_pass_error(run, op, "is marked " QF_INTEGER ", but result %d does not go to one quantize", (int)i);
  return QF_OK;
}

static void absorb_quantize(MlirValue result) {
  MlirOperation quantize = quantize_after(result);
  MlirValue integers = qf_result(quantize, 0);
  mlirValueSetType(result, mlirValueGetType(integers));
  if (qf_tensor_info(integers).ptr) qf_tensor_set_info(result, qf_tensor_info(integers));  // An output's name.
  mlirValueReplaceAllUsesOfWith(integers, result);
  mlirOperationDestroy(quantize);
}

// The options that select the right int16 kernel.
static void set_int16_options(const QfTarget *target, MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  MlirContext context = mlirOperationGetContext(op);
  if (!row || qf_type_of(qf_result(op, 0)).bits != 16) return;
  unsigned traits = qf_kernel(target, op).traits;
  if (traits & QF_POT_OPTION) qf_set_attr(op, "qf.pot_scale_int16", mlirBoolAttrGet(context, false));
  if (traits & QF_BIAS_OPTION && !qf_operand(op, row->bias).ptr)
    qf_set_attr(op, "qf.quantized_bias_type", qf_string_attr(context, "INT64"));
}

static QfStatus fold_op(QfPassRun *run, MlirOperation op) {
  QF_TRY(check_surrounded(run, op));
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (qf_is_f32(qf_operand(op, i))) mlirOperationSetOperand(op, i, integers_behind(qf_operand(op, i)));
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (qf_is_f32(qf_result(op, i))) absorb_quantize(qf_result(op, i));
  set_int16_options(qf_job_target(run->job), op);
  qf_set_attr(op, QF_INTEGER, (MlirAttribute){0});
  return QF_OK;
}

static bool is_activation_type(MlirValue value) {
  double scale;
  int64_t zero_point;
  QfTensorType type = qf_type_of(value);
  return qf_scale_of(value, &scale, &zero_point) && (type.bits == 8 || type.bits == 16);
}

// A quantize of a dequantize converts the integers itself, wherever LiteRT has that kernel.
static void skip_dequantize(MlirOperation quantize) {
  MlirValue from = integers_behind(qf_operand(quantize, 0)), to = qf_result(quantize, 0);
  if (!from.ptr || !is_activation_type(from) || !is_activation_type(to)) return;
  if (qf_type_of(from).bits == 16 && qf_type_of(to).kind == QF_ELEMENT_UINT) return;
  mlirOperationSetOperand(quantize, 0, from);
  if (mlirTypeEqual(mlirValueGetType(from), mlirValueGetType(to)) && !qf_tensor_info(to).ptr)
    mlirValueReplaceAllUsesOfWith(to, from);
}

// Where the target lacks a conversion to or from uint8, it goes by way of the int8 type that has the same values.
static QfStatus convert_by_int8(QfPassRun *run, MlirOperation quantize) {
  MlirValue from = qf_operand(quantize, 0), to = qf_result(quantize, 0);
  MlirValue bytes = qf_type_of(from).kind == QF_ELEMENT_UINT ? from : to;
  double scale;
  int64_t zero_point;
  if (qf_type_of(bytes).kind != QF_ELEMENT_UINT || qf_type_of(bytes).bits != 8 ||
      !qf_scale_of(bytes, &scale, &zero_point) || !qf_type_of(from).element.ptr ||
      !qf_op_fault(qf_job_target(run->job), quantize))
    return QF_OK;
  MlirType element;
  QfQuant twin = {.bits = 8, .axis = -1, .count = 1, .scales = &scale, .zero_points = &(int64_t){zero_point - 128}};
  QF_TRY(qf_quant_type(run->context, &twin, &element));
  QfBuilder builder = qf_builder_before(quantize);
  mlirOperationSetOperand(quantize, 0, qf_build_quantize(&builder, from, element));
  return QF_OK;
}

static QfStatus fold_function(QfPassRun *run, MlirOperation function) {
  const Options *options = run->options;
  MlirBlock body = qf_op_block(function, 0);
  QfOps ops = {0};
  for (MlirOperation op = qf_first_op(body); op.ptr; op = qf_next_op(op)) {
    if (qf_has_attr(op, QF_INTEGER)) QF_TRY(fold_op(run, op));
    if (!is_quantize(op)) continue;
    skip_dequantize(op);
    QF_TRY(convert_by_int8(run, op));
  }
  QF_EACH_OP (op, body) {
    if (options->fold_weights && qf_has_attr(op, QF_FOLD))
      QF_TRY(qf_pass_at(run, op, qf_fold_weight(run->job, op, NULL)));
  }
  QF_EACH_OP (op, body) QF_PUSH(&run->arena, &ops, op);
  for (size_t i = ops.count; i-- > 0;) {
    MlirOperation op = ops.items[i];
    if (qf_is_view(op, QF_VIEW_CONVERSION) || qf_is_constant_op(op)) qf_erase_if_unused(op);
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  QfOps functions = qf_functions(&run->arena, run->root);
  QF_EACH (function, &functions) QF_TRY(fold_function(run, *function));
  return QF_OK;
}

static const QfOption options[] = {
    QF_BOOL_OPTION(Options, fold_weights, "fold-weights", true, "Round the weights now, and not as they are written"),
    {0},
};

const QfPass qf_fold_to_integer = {
    .name = "qf-fold-to-integer",
    .summary = "Fold dequantize, op and quantize into one integer op",
    .description =
        "Folds the ops that `qf-choose-params` marked `qf.integer`. A dequantize before a quantize becomes a "
        "requantize, or nothing.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
