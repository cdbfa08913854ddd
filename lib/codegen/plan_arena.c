// qf-plan-arena: a function's buffers become parts of one array that its caller gives it.
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/MemRef.h>
#include <stdlib.h>

#include "codegen/passes.h"
#include "codegen/storage.h"
#include "lowering/emit.h"

enum { ARENA_ALIGNMENT = 64 };

typedef struct {
  MlirOperation alloc;
  int64_t size, alignment, offset;
  size_t first, last;  // The positions of the first and the last op that use it.
} Buffer;

typedef QF_VEC(Buffer) Buffers;

static int64_t aligned(int64_t offset, int64_t alignment) { return (offset + alignment - 1) / alignment * alignment; }

static QfStatus read_size(Buffer *buffer) {
  MlirType type = mlirValueGetType(qf_result(buffer->alloc, 0));
  QfElement element;
  bool is_plain = mlirShapedTypeHasStaticShape(type) && mlirShapedTypeGetRank(type) == 1 &&
                  qf_element_from_type(mlirShapedTypeGetElementType(type), &element) &&
                  mlirShapedTypeGetDimSize(type, 0) <= UINT32_MAX &&
                  mlirTypeEqual(type, mlirMemRefTypeContiguousGet(mlirShapedTypeGetElementType(type), 1,
                                                                  (int64_t[]){mlirShapedTypeGetDimSize(type, 0)},
                                                                  mlirAttributeGetNull()));
  if (!is_plain) return qf_error("must give a plain array of numbers, of a static size");
  int64_t width = (element.bits + 7) / 8;
  buffer->size = mlirShapedTypeGetDimSize(type, 0) * width;
  buffer->alignment = QF_MAX(qf_as_int(qf_attr(buffer->alloc, "alignment"), 1), width);
  return buffer->alignment <= ARENA_ALIGNMENT ? QF_OK : qf_error("is aligned to more than %d bytes", ARENA_ALIGNMENT);
}

// Any other use could keep the buffer for longer than itself.
static QfStatus read_lifetime(const QfMap *positions, Buffer *buffer) {
  buffer->first = SIZE_MAX;
  QF_EACH_USE (use, qf_result(buffer->alloc, 0)) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    const size_t *position = qf_map_get(positions, QF_KEY(user));
    if (!position || !qf_is_call(user) || mlirOperationGetNumResults(user))
      return qf_error("must be used only by calls beside it, which return nothing");
    buffer->first = QF_MIN(buffer->first, *position);
    buffer->last = QF_MAX(buffer->last, *position);
  }
  return QF_OK;
}

static QfStatus list_buffers(QfPassRun *run, MlirBlock body, Buffers *out_buffers) {
  QfMap positions = {0};
  size_t position = 0;
  QF_EACH_OP (op, body) {
    qf_map_put(&run->arena, &positions, QF_KEY(op), qf_arena_copy(&run->arena, &position, sizeof position));
    position++;
    if (qf_op_is(op, "memref.alloc")) QF_PUSH(&run->arena, out_buffers, (Buffer){.alloc = op});
  }
  QF_EACH (buffer, out_buffers) {
    QF_TRY(qf_pass_at(run, buffer->alloc, read_size(buffer)));
    QF_TRY(qf_pass_at(run, buffer->alloc, read_lifetime(&positions, buffer)));
  }
  return QF_OK;
}

static int larger_first(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  return a->size != b->size ? (a->size < b->size) - (a->size > b->size) : (a > b) - (a < b);
}

// Each buffer, from the largest on, takes the lowest place that is free for as long as it lives. Gives the size.
static int64_t assign_offsets(QfArena *arena, const Buffers *buffers) {
  Buffer **order = QF_NEW(arena, Buffer *, buffers->count);  // Those that have a place come first, by offset.
  for (size_t i = 0; i < buffers->count; i++) order[i] = &buffers->items[i];
  qsort((void *)order, buffers->count, sizeof(Buffer *), larger_first);
  int64_t end = ARENA_ALIGNMENT;  // C has no empty arrays.
  for (size_t placed = 0; placed < buffers->count; placed++) {
    Buffer *buffer = order[placed];
    for (size_t i = 0; i < placed && order[i]->offset < buffer->offset + buffer->size; i++)
      if (order[i]->first <= buffer->last && buffer->first <= order[i]->last)
        buffer->offset = QF_MAX(buffer->offset, aligned(order[i]->offset + order[i]->size, buffer->alignment));
    size_t at = placed;
    for (; at > 0 && order[at - 1]->offset > buffer->offset; at--) order[at] = order[at - 1];
    order[at] = buffer;
    end = QF_MAX(end, buffer->offset + buffer->size);
  }
  return aligned(end, ARENA_ALIGNMENT);
}

static MlirValue add_arena(QfArena *arena, MlirOperation function, int64_t size) {
  MlirContext context = mlirOperationGetContext(function);
  MlirType type = mlirMemRefTypeContiguousGet(mlirIntegerTypeGet(context, 8), 1, &size, mlirAttributeGetNull());
  MlirValue argument = mlirBlockAddArgument(qf_op_block(function, 0), type, mlirOperationGetLocation(function));
  qf_function_update_type(function);
  MlirAttribute old = qf_attr(function, "arg_attrs");
  if (!old.ptr) return argument;
  intptr_t count = qf_item_count(old);
  MlirAttribute *attributes = QF_NEW(arena, MlirAttribute, (size_t)count + 1);
  for (intptr_t i = 0; i <= count; i++)
    attributes[i] = i < count ? qf_item(old, i) : mlirDictionaryAttrGet(context, 0, NULL);
  qf_set_attr(function, "arg_attrs", mlirArrayAttrGet(context, count + 1, attributes));
  return argument;
}

static QfStatus plan_function(QfPassRun *run, MlirOperation function) {
  Buffers buffers = {0};
  QF_TRY(list_buffers(run, qf_op_block(function, 0), &buffers));
  MlirValue arena = add_arena(&run->arena, function, assign_offsets(&run->arena, &buffers));
  QF_EACH (buffer, &buffers) {
    QfBuilder b = qf_builder_before(buffer->alloc);
    MlirValue old = qf_result(buffer->alloc, 0), operands[] = {arena, qf_index(&b, buffer->offset)};
    mlirValueReplaceAllUsesOfWith(old, qf_emit(&b, "memref.view", operands, 2, mlirValueGetType(old)));
    mlirOperationDestroy(buffer->alloc);
  }
  return QF_OK;
}

static bool is_entry(MlirOperation function) {
  MlirBlock body = qf_op_block(function, 0);
  return !qf_has_attr(function, "sym_visibility") && qf_function_return(function).ptr &&
         !mlirBlockGetNextInRegion(body).ptr;
}

static QfStatus run(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root), functions = qf_functions(&run->arena, run->root);
  QfMap referenced = {0};
  QF_EACH (op, &ops) {
    for (intptr_t i = 0; i < mlirOperationGetNumAttributes(*op); i++) {
      MlirAttribute attribute = mlirOperationGetAttribute(*op, i).attribute;
      if (mlirAttributeIsAFlatSymbolRef(attribute))
        qf_map_add(&run->arena, &referenced,
                   QF_KEY(mlirStringAttrGet(run->context, mlirFlatSymbolRefAttrGetValue(attribute))));
    }
  }
  QF_EACH (function, &functions) {
    if (is_entry(*function) && !qf_map_get(&referenced, QF_KEY(qf_attr(*function, "sym_name"))))
      QF_TRY(plan_function(run, *function));
  }
  return QF_OK;
}

const QfPass qf_plan_arena = {
    .name = "qf-plan-arena",
    .summary = "Place a function's buffers in one arena, by their lifetimes",
    .description =
        "Each public function that nothing calls gets a last argument, an array of bytes that must be aligned to 64. "
        "Its `memref.alloc` ops become views of that. Buffers that no call needs at the same time share memory.",
    .dialects = {mlirGetDialectHandle__arith__, mlirGetDialectHandle__memref__},
    .run = run,
};
