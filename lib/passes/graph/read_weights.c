// qf-read-weights: turns float16 and sparse constants, with the ops that unpack them, into derived constants.
#include "constants/derived.h"
#include "constants/sparse.h"
#include "ir/tensors.h"
#include "passes/graph/cleaner.h"

static bool is_sparse(MlirValue value) {
  return qf_is_opaque(qf_producer(value)) && qf_entry(qf_tensor_info(value), QF_SPARSITY).ptr;
}

// The constant keeps the name and the index of the tensor that the file stores.
static MlirValue read_stored(QfCleaner *c, MlirOperation reader, MlirValue stored) {
  MlirContext context = c->run->context;
  QfBuilder builder = qf_builder_before(reader);
  MlirAttribute info = qf_tensor_info(stored);
  QfConstant half;
  MlirValue value = {0};
  if (is_sparse(stored)) {
    value = qf_build_densified(&builder, stored);
    info = qf_with_entry(context, info, QF_PRUNED, qf_entry(info, QF_SPARSITY));
    info = qf_with_entry(context, info, QF_SPARSITY, (MlirAttribute){0});
    info = qf_with_entry(context, info, QF_STORED_BYTES, (MlirAttribute){0});
  } else if (qf_constant_of(stored, &half)) {
    value = qf_build_widened(&builder, &half);
  }
  if (!value.ptr) return value;
  qf_tensor_set_info(value, info);
  qf_note_expanded(c, reader, stored, is_sparse(stored) ? "sparse constants read" : "float16 constants read");
  return value;
}

static bool is_float16(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  return type.kind == QF_ELEMENT_FLOAT && type.bits == 16;
}

// The last of the ops that make a float32 tensor of a stored one: a dequantize or a cast, a densify, or both.
static void read_unpacked(QfCleaner *c, MlirOperation op) {
  MlirValue result = qf_result(op, 0), operand = qf_operand(op, 0);
  bool widens = !qf_is_view(op, QF_VIEW_DENSIFY);
  if (!qf_is_f32(result) || mlirOperationGetNumResults(op) != 1 || widens != is_float16(operand)) return;
  MlirOperation densify = widens ? qf_producer(operand) : op;
  if (!qf_is_view(densify, QF_VIEW_DENSIFY)) densify = (MlirOperation){0};
  MlirValue stored = densify.ptr ? qf_operand(densify, 0) : operand;
  if (is_sparse(stored) != (densify.ptr != NULL) || !qf_may_fold(op) || (densify.ptr && !qf_may_fold(densify))) return;
  MlirValue value = read_stored(c, op, stored);
  if (!value.ptr) return;
  mlirValueReplaceAllUsesOfWith(result, value);
  qf_erase_with_constants(op);
  if (widens && densify.ptr) qf_erase_with_constants(densify);
}

// A fully connected kernel reads sparse weights itself.
static void read_direct(QfCleaner *c, MlirOperation op, intptr_t operand) {
  MlirValue stored = qf_operand(op, operand);
  if (!is_sparse(stored) || !qf_is_f32(stored) || qf_choice_of(c, op).scheme == QF_SCHEME_FLOAT) return;
  MlirValue value = read_stored(c, op, stored);
  if (!value.ptr) return;
  mlirOperationSetOperand(op, operand, value);
  qf_erase_if_unused(qf_producer(stored));
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  if (row->traits & QF_FILTERS)
    read_direct(c, op, __builtin_ctzll(row->weights));
  else if (qf_is_view(op, QF_VIEW_DEQUANTIZE | QF_VIEW_CAST | QF_VIEW_DENSIFY))
    read_unpacked(c, op);
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_read_weights = {
    .name = "qf-read-weights",
    .summary = "Read float16 and sparse constants as float32 ones",
    .description =
        "Replaces them, and the `tfl.dequantize` and `tfl.densify` ops behind them, with `qf.derived` constants, which "
        "the other passes take for float32 weights. No value is copied. `qf-store-constants` gives those that stay "
        "float their small form back.",
    .run = run,
};
