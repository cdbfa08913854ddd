// tfl-post-quantize: removes what quantization left unused.
#include <string.h>

#include "constants/constant.h"
#include "ops/views.h"
#include "passes/weights/custom_ops.h"
#include "passes/weights/passes.h"
#include "passes/weights/policy.h"
#include "passes/weights/tidy.h"

typedef struct {
  bool keep_adaptors;
  QfStrings pure_custom_ops;
  QfPolicyId policy;
} Options;

static const QfOption options[] = {
    QF_BOOL_OPTION(Options, keep_adaptors, "emit-quant-adaptor-ops", false,
                   "Keep the quantize of an argument and the dequantize of a result, as policy=runtime always does"),
    QF_LIST_OPTION(Options, pure_custom_ops, "enable-no-side-effect", "Custom ops that may be removed if unused",
                   .metavar = "CODE=true"),
    QF_POLICY_OPTION(Options, policy),
    {0},
};

// Makes an entry function take and give the quantized tensors themselves.
static void remove_adaptors(MlirOperation function) {
  MlirOperation end = qf_function_return(function);
  if (!end.ptr || strcmp(qf_as_string(qf_attr(function, "sym_visibility"), "public"), "public") != 0) return;
  MlirBlock body = qf_op_block(function, 0);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    if (!qf_is_f32(argument) || !qf_has_one_use(argument)) continue;
    MlirOperation user = mlirOpOperandGetOwner(mlirValueGetFirstUse(argument));
    if (!qf_is_view(user, QF_VIEW_QUANTIZE)) continue;
    mlirValueSetType(argument, mlirValueGetType(qf_result(user, 0)));
    mlirValueReplaceAllUsesOfWith(qf_result(user, 0), argument);
    mlirOperationDestroy(user);
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    MlirValue source = qf_viewed(qf_operand(end, i), QF_VIEW_DEQUANTIZE);
    if (source.ptr && qf_has_one_use(qf_operand(end, i)) && qf_type_of(source).quantized)
      mlirOperationSetOperand(end, i, source);
  }
  qf_function_update_type(function);
}

static bool is_removable(const Options *given, MlirOperation op) {
  if (!mlirOperationGetNumResults(op) || mlirOperationGetNumRegions(op)) return false;
  if (qf_custom_code(op)) return qf_custom_flag(&given->pure_custom_ops, op, false);
  if (qf_is_constant_op(op)) return true;
  if (!qf_policies[given->policy].follows_runtime) return !strncmp(qf_op_name(op), "tfl.", 4);
  return qf_is_view(op, QF_VIEW_CONVERSION) || qf_is_no_value(op);
}

static QfStatus run(QfPassRun *run) {
  const Options *given = run->options;
  QF_TRY(qf_check_custom_flags(&given->pure_custom_ops));
  qf_normalize_attributes(run);
  if (!given->keep_adaptors && !qf_policies[given->policy].follows_runtime) {
    QfOps functions = qf_functions(&run->arena, run->root);
    QF_EACH (function, &functions) remove_adaptors(*function);
  }
  // Backwards, so that an op's users go first.
  QfOps ops = qf_ops_within(&run->arena, run->root);
  for (size_t i = ops.count; i-- > 0;)
    if (is_removable(given, ops.items[i])) qf_erase_if_unused(ops.items[i]);
  return QF_OK;
}

const QfPass qf_post_quantize = {
    .name = "tfl-post-quantize",
    .summary = "Clean up after quantization",
    .description =
        "Removes unused `tfl` ops and constants. Like the converter's pass, it also makes a public function take and "
        "give quantized tensors, where it only quantized or dequantized them. `policy=runtime` keeps the interface, "
        "and removes only constants and conversions.",
    .options = options,
    .options_size = sizeof(Options),
    .nests = true,
    .run = run,
};
