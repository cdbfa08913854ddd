// qf-store-constants: gives constants that came as float16 or sparse those forms back, where that makes a smaller file.
#include <stdlib.h>
#include <string.h>

#include "constants/deferred.h"
#include "constants/derived.h"
#include "constants/sparse.h"
#include "ir/tensors.h"
#include "passes/graph/cleaner.h"

// What one more op and its result take in a file.
enum { OP_BYTES = 200 };

typedef QF_VEC(MlirOpOperand) Uses;

// The ops that unpack a constant, in order.
typedef struct {
  MlirOperation ops[3];
  size_t count;
  MlirValue value;  // The last one's.
} Chain;

static void add_link(Chain *chain, MlirValue value) {
  chain->ops[chain->count++] = qf_producer(value);
  chain->value = value;
}

// Why the target would not run one of the chain's ops, after which it is destroyed; or NULL.
static const char *refusal_of(QfCleaner *c, Chain *chain) {
  const char *refusal = NULL;
  for (size_t i = 0; i < chain->count && !refusal; i++) refusal = qf_float_objection(c, chain->ops[i]);
  while (refusal && chain->count) mlirOperationDestroy(chain->ops[--chain->count]);
  return refusal;
}

// `bytes` holds the stored values of `like`, which has `element`s once it is dense.
static Chain build_sparse(const QfBuilder *builder, MlirValue like, MlirType element, MlirAttribute sparsity,
                          MlirAttribute bytes) {
  MlirType dense = qf_with_element(mlirValueGetType(like), element);
  // Only the dense tensor's scales are read, so the file holds them once.
  MlirType stored = qf_with_element(dense, qf_storage_type(element));
  Chain chain = {0};
  add_link(&chain, qf_build_value(builder, (QfOpSpec){.name = QF_OPAQUE_OP, .results = QF_TYPES(stored)}));
  MlirAttribute info = qf_with_entry(builder->context, qf_tensor_info(like), QF_PRUNED, (MlirAttribute){0});
  info = qf_with_entry(builder->context, info, QF_SPARSITY, sparsity);
  qf_tensor_set_info(chain.value, qf_with_entry(builder->context, info, QF_STORED_BYTES, bytes));
  QfOpSpec densify = {.name = "tfl.densify", .operands = QF_VALUES(chain.value), .results = QF_TYPES(dense)};
  add_link(&chain, qf_build_value(builder, densify));
  if (!mlirTypeIsAF32(element)) add_link(&chain, qf_build_dequantize(builder, chain.value));
  return chain;
}

// XNNPACK takes a float16 bias only beside float weights.
static bool is_bias_of_integers(MlirOpOperand use) {
  MlirOperation op = mlirOpOperandGetOwner(use);
  const QfOpRow *row = qf_row_or_empty(op);
  if (!row->bias || mlirOpOperandGetOperandNumber(use) != (unsigned)row->bias) return false;
  MlirValue weights = qf_look_through(qf_operand(op, __builtin_ctzll(row->weights)), QF_VIEW_DEQUANTIZE);
  return qf_type_of(weights).kind != QF_ELEMENT_FLOAT;
}

// The chain is empty if float32 is as small, or the values are no longer the stored ones.
static Chain build_as_stored(const QfBuilder *builder, const QfConstant *constant) {
  const QfDerivation *from = &constant->derivation;
  MlirValue value = qf_result(constant->op, 0);
  MlirType type = mlirAttributeGetType(from->stored);
  size_t plain = (size_t)constant->type.count * sizeof(float);
  QfSparseLayout layout;
  Chain chain = {0};
  if (from->sparsity.ptr && !from->factors.ptr && qf_sparse_layout(from->sparsity, &constant->type, &layout)) {
    if (from->size + qf_sparse_index_bytes(&layout) + (size_t)2 * OP_BYTES < plain)
      chain = build_sparse(builder, value, qf_tensor_type(type).element, from->sparsity, from->stored);
  } else if (qf_is_float16_as_stored(constant) && from->size + OP_BYTES < plain) {
    add_link(&chain, qf_build_constant(builder, type, from->stored));
    qf_tensor_set_info(chain.value, qf_tensor_info(value));
    add_link(&chain, qf_build_dequantize(builder, chain.value));
  }
  return chain;
}

static Chain build_dense_float16(const QfBuilder *builder, MlirValue value) {
  Chain chain = {0};
  add_link(&chain, qf_build_deferred(builder, value, mlirF16TypeGet(builder->context)));
  add_link(&chain, qf_build_dequantize(builder, chain.value));
  return chain;
}

static void store_floats(QfCleaner *c, const QfConstant *constant) {
  MlirValue value = qf_result(constant->op, 0);
  Uses uses = {0};
  QF_EACH_USE (use, value) {
    if (!qf_has_attr(mlirOpOperandGetOwner(use), QF_FOLD) && !is_bias_of_integers(use)) QF_PUSH(c->arena, &uses, use);
  }
  QfBuilder builder = qf_builder_after(constant->op);
  Chain chain = uses.count ? build_as_stored(&builder, constant) : (Chain){0};
  const char *refusal = refusal_of(c, &chain);
  if (refusal) {
    qf_pass_decide(c->run, mlirOpOperandGetOwner(mlirValueGetFirstUse(value)), value,
                   (QfDecision){.kind = QF_OP_REWRITTEN, .reason = refusal});
    if (qf_is_float16_as_stored(constant)) chain = build_dense_float16(&builder, value);
  }
  if (!chain.count || refusal_of(c, &chain)) return;
  QF_EACH (use, &uses)
    mlirOperationSetOperand(mlirOpOperandGetOwner(*use), mlirOpOperandGetOperandNumber(*use), chain.value);
  qf_erase_if_unused(constant->op);
}

typedef struct {
  uint8_t *dense, *stored;
  size_t width;
} Packing;

static void take_out(void *context, size_t stored, size_t element) {
  const Packing *p = context;
  memcpy(p->stored + stored * p->width, p->dense + element * p->width, p->width);
  memset(p->dense + element * p->width, 0, p->width);
}

// The values in the layout's places. Null if rounding has left one anywhere else.
static MlirAttribute pack(QfCleaner *c, MlirOperation op, const QfWeight *weight, const QfSparseLayout *layout,
                          size_t size) {
  Packing p = {qf_alloc(weight->size, 1), qf_alloc(size, 1), weight->bits / 8};
  QfStatus status = qf_pass_at(c->run, op, qf_weight_read(c->run->job, weight, p.dense));
  qf_sparse_walk(layout, &(QfSparseWalk){0, weight->count, take_out, &p});
  bool is_whole = !status && !p.dense[0] && !memcmp(p.dense, p.dense + 1, weight->size - 1);
  MlirAttribute bytes = {0};
  if (is_whole) bytes = mlirStringAttrGet(c->run->context, mlirStringRefCreate((const char *)p.stored, size));
  qf_status_free(status);
  free(p.dense);
  free(p.stored);
  return bytes;
}

// Integer kernels need dense weights. So do XNNPACK's hybrid ones, but those ops can take floats in their place.
static bool has_only_float_readers(MlirValue weight) {
  QF_EACH_USE (use, weight) {
    MlirOperation reader = mlirOpOperandGetOwner(use);
    bool takes_either = qf_row_or_empty(reader)->traits & QF_FILTERS || qf_is_view(reader, QF_VIEW_DEQUANTIZE);
    if (!takes_either || !qf_is_f32(qf_result(reader, 0))) return false;
  }
  return qf_is_used(weight);
}

static void read_through(MlirValue weight, MlirValue floats) {
  QF_EACH_USE (use, weight) {
    MlirOperation reader = mlirOpOperandGetOwner(use);
    if (qf_is_view(reader, QF_VIEW_DEQUANTIZE))
      mlirValueReplaceAllUsesOfWith(qf_result(reader, 0), floats);
    else
      mlirOperationSetOperand(reader, mlirOpOperandGetOperandNumber(use), floats);
  }
}

// A rounded weight that was pruned.
static void store_sparse(QfCleaner *c, MlirValue value, MlirAttribute sparsity, QfOps *replaced) {
  MlirOperation op = qf_producer(value);
  QfTensorType type = qf_type_of(value);
  QfSparseLayout layout;
  QfWeight weight;
  if (!has_only_float_readers(value) || !qf_sparse_layout(sparsity, &type, &layout)) return;
  if (!qf_readers_take(c, value, qf_form_of(value))) return;
  QfStatus status = qf_weight_of(c->arena, value, &weight);
  qf_status_free(status);  // Export reports it.
  if (status || weight.grid.zero_points || weight.blocks.size || weight.bits != (type.quantized ? 8 : 16)) return;
  int64_t count = qf_sparse_count(&layout);
  size_t size = (size_t)count * weight.bits / 8;
  if (count < 1 || size + qf_sparse_index_bytes(&layout) + (size_t)2 * OP_BYTES >= weight.size) return;
  MlirAttribute bytes = pack(c, op, &weight, &layout, size);
  if (!bytes.ptr) return;
  QfBuilder builder = qf_builder_before(op);
  Chain chain = build_sparse(&builder, value, type.element, sparsity, bytes);
  if (refusal_of(c, &chain)) return;
  read_through(value, chain.value);
  QF_PUSH(c->arena, replaced, op);
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  (void)row;
  MlirValue value = qf_result(op, 0);
  QfConstant constant;
  if (qf_op_is(op, QF_DERIVED_OP)) {
    if (qf_constant_of(value, &constant)) store_floats(c, &constant);
  } else if (qf_has_attr(op, QF_FOLD) || qf_is_constant_op(op)) {
    MlirAttribute sparsity = qf_entry(qf_tensor_info(value), QF_PRUNED);
    if (sparsity.ptr) store_sparse(c, value, sparsity, c->context);
  }
}

static QfStatus run(QfPassRun *run) {
  QfCleaner c = qf_cleaner(run);
  QfOps replaced = {0};
  c.context = &replaced;
  qf_sweep(&c, clean);
  QF_EACH (op, &replaced) {
    QF_EACH_USE (use, qf_result(*op, 0)) qf_erase_if_unused(mlirOpOperandGetOwner(use));
    qf_erase_with_constants(*op);
  }
  return QF_OK;
}

const QfPass qf_store_constants = {
    .name = "qf-store-constants",
    .summary = "Store constants as float16 or sparse again, where that is smaller",
    .description =
        "A `qf.derived` constant that stays float gets the form back that `qf-read-weights` found. A pruned weight "
        "that has become int8 or float16 is stored sparse, behind a `tfl.densify` and a `tfl.dequantize`, unless its "
        "op "
        "has integer activations. Where the target lacks those ops, the constant is written plain.",
    .run = run,
};
