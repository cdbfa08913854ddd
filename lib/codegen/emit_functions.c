// Writes functions, globals and calls. Each op gets a function, which keeps LLVM fast and shows in a profile.
#include "codegen/emit_functions.h"

enum { CACHE_LINE = 64 };

typedef QF_VEC(const QfStorage *) Storages;

typedef struct {
  QfDeclarations *declarations;
  const QfIsa *isa;
  QfArena *arena;
  const char *name;
  QfBuilder entry;
  QfMap memrefs;  // From a QfStorage to its value in the entry, or for a constant to the name of its global.
  int function_count, global_count;
} Writer;

static MlirType memref_type(const QfBuilder *b, const QfStorage *storage) {
  MlirType element = qf_element_type(b->context, qf_storage_kept_element(storage));
  return mlirMemRefTypeContiguousGet(element, 1, (int64_t[]){storage->count + storage->slack}, mlirAttributeGetNull());
}

static MlirAttribute symbol(const QfBuilder *b, const char *name) {
  return mlirFlatSymbolRefAttrGet(b->context, qf_ref(name));
}

static MlirOperation declare(const QfBuilder *b, const char *name, MlirType type) {
  return qf_build(
      b, (QfOpSpec){"func.func", .regions = 1,
                    .attributes = QF_ATTRS(qf_named("sym_name", qf_string_attr(b->context, name)),
                                           qf_named("function_type", mlirTypeAttrGet(type)),
                                           qf_named("sym_visibility", qf_string_attr(b->context, "private")))});
}

// LLVM takes a function of such a name for the intrinsic, so that its dialect is not needed here.
MlirValue qf_emit_intrinsic(QfEmitter *e, const char *name, const MlirValue *operands, int count, MlirType result) {
  if (qf_map_add(e->arena, &e->declarations->intrinsics, (uintptr_t)name)) {
    MlirType *types = QF_NEW(e->arena, MlirType, (size_t)count);
    for (int i = 0; i < count; i++) types[i] = mlirValueGetType(operands[i]);
    declare(&e->declarations->b, name, mlirFunctionTypeGet(e->b.context, count, types, 1, &result));
  }
  MlirValue call = qf_emit(&e->b, "func.call", operands, count, result);
  qf_set_attr(qf_producer(call), "callee", symbol(&e->b, name));
  return call;
}

// With a body, and an argument for each storage. No two of them overlap.
static MlirOperation define(Writer *w, const QfBuilder *b, const char *name, const Storages *storages, QfMap *memrefs) {
  intptr_t count = (intptr_t)storages->count;
  MlirType *types = QF_NEW(w->arena, MlirType, storages->count);
  MlirAttribute *attributes = QF_NEW(w->arena, MlirAttribute, storages->count);
  for (intptr_t i = 0; i < count; i++) {
    types[i] = memref_type(b, storages->items[i]);
    attributes[i] = qf_with_entry(b->context, (MlirAttribute){0}, "llvm.noalias", mlirUnitAttrGet(b->context));
  }
  MlirOperation function = declare(b, name, mlirFunctionTypeGet(b->context, count, types, 0, NULL));
  qf_set_attr(function, "arg_attrs", mlirArrayAttrGet(b->context, count, attributes));
  MlirBlock body = qf_add_block(function, 0, types, storages->count);
  for (intptr_t i = 0; i < count; i++)
    qf_map_put(w->arena, memrefs, (uintptr_t)storages->items[i], mlirBlockGetArgument(body, i).ptr);
  return function;
}

static MlirNamedAttribute alignment_of(const Writer *w, const QfStorage *storage) {
  int64_t size = storage->element.bits / 8;
  if (!qf_isa_is_scalar(w->isa) && storage->count * size >= CACHE_LINE) size = CACHE_LINE;
  return qf_named("alignment", qf_int_attr(w->entry.context, 64, QF_MAX(size, 4)));
}

// The data stays one block of bytes all the way to the object file.
static const char *global_of(Writer *w, const QfStorage *storage) {
  const char *name = qf_map_get(&w->memrefs, (uintptr_t)storage);
  if (name) return name;
  const QfBuilder *b = &w->declarations->b;
  name = qf_arena_format(w->arena, "%s.constant%d", w->name, w->global_count);
  MlirType tensor = qf_tensor_type_get(1, &storage->count, qf_element_type(b->context, storage->element));
  MlirAttribute data =
      qf_elements_copy(tensor, storage->data, (size_t)storage->count * (size_t)storage->element.bits / 8,
                       qf_arena_format(w->arena, "constant%d", w->global_count++));
  qf_build(b, (QfOpSpec){"memref.global",
                         .attributes = QF_ATTRS(qf_named("sym_name", qf_string_attr(b->context, name)),
                                                qf_named("sym_visibility", qf_string_attr(b->context, "private")),
                                                qf_named("type", mlirTypeAttrGet(memref_type(b, storage))),
                                                qf_named("constant", mlirUnitAttrGet(b->context)),
                                                qf_named("initial_value", data), alignment_of(w, storage))});
  qf_map_put(w->arena, &w->memrefs, (uintptr_t)storage, name);
  return name;
}

static MlirValue buffer_of(Writer *w, const QfStorage *storage) {
  MlirValue buffer = {qf_map_get(&w->memrefs, (uintptr_t)storage)};
  if (buffer.ptr) return buffer;
  MlirAttribute no_operands = mlirDenseI32ArrayGet(w->entry.context, 2, (int32_t[]){0, 0});
  buffer = qf_build_value(&w->entry, (QfOpSpec){"memref.alloc", .results = QF_TYPES(memref_type(&w->entry, storage)),
                                                .attributes = QF_ATTRS(qf_named("operandSegmentSizes", no_operands),
                                                                       alignment_of(w, storage))});
  qf_map_put(w->arena, &w->memrefs, (uintptr_t)storage, buffer.ptr);
  return buffer;
}

static void list_storages(QfArena *arena, QfNest *const *nests, size_t count, Storages *buffers, Storages *constants) {
  QfMap seen = {0};
  for (size_t i = 0; i < count; i++) {
    QfExprs all = qf_nest_exprs(nests[i]);
    QF_EACH (expr, &all) {
      const QfStorage *storage = (*expr)->storage;
      if (storage && qf_map_add(arena, &seen, (uintptr_t)storage))
        QF_PUSH(arena, storage->data ? constants : buffers, storage);
    }
  }
}

static void emit_op(Writer *w, QfNest *const *nests, size_t count) {
  Storages buffers = {0}, constants = {0};
  list_storages(w->arena, nests, count, &buffers, &constants);
  QfBuilder outside = w->declarations->b;
  outside.location = w->entry.location = mlirOperationGetLocation(nests[0]->origin);
  const char *name = qf_arena_format(w->arena, "%s.step%d", w->name, w->function_count++);
  QfEmitter e = {.isa = w->isa, .arena = w->arena, .declarations = w->declarations};
  e.b = qf_builder_at_end(qf_op_block(define(w, &outside, name, &buffers, &e.memrefs), 0), outside.location);
  QF_EACH (constant, &constants) {
    MlirValue global = qf_emit(&e.b, "memref.get_global", NULL, 0, memref_type(&e.b, *constant));
    qf_set_attr(qf_producer(global), "name", symbol(&e.b, global_of(w, *constant)));
    qf_map_put(w->arena, &e.memrefs, (uintptr_t)*constant, global.ptr);
  }
  for (size_t i = 0; i < count; i++) qf_emit_nest(&e, nests[i]);
  qf_build(&e.b, (QfOpSpec){.name = "func.return"});

  MlirValue *operands = QF_NEW(w->arena, MlirValue, buffers.count);
  for (size_t i = 0; i < buffers.count; i++) operands[i] = buffer_of(w, buffers.items[i]);
  qf_build(&w->entry,
           (QfOpSpec){
               "func.call", {operands, buffers.count}, .attributes = QF_ATTRS(qf_named("callee", symbol(&e.b, name)))});
}

void qf_emit_functions(QfDeclarations *declarations, const QfIsa *isa, MlirOperation function,
                       const QfFunctionPlan *plan, const QfNests *nests) {
  Writer w = {.declarations = declarations,
              .isa = isa,
              .arena = plan->arena,
              .name = qf_as_string(qf_attr(function, "sym_name"), "")};
  Storages ports = {.items = (const QfStorage **)plan->ports.items, .count = plan->ports.count};
  MlirOperation entry = define(&w, &declarations->b, w.name, &ports, &w.memrefs);
  qf_set_attr(entry, "sym_visibility", (MlirAttribute){0});
  w.entry = qf_builder_at_end(qf_op_block(entry, 0), mlirOperationGetLocation(function));
  for (size_t first = 0, end = 0; first < nests->count; first = end) {
    while (end < nests->count && mlirOperationEqual(nests->items[end]->origin, nests->items[first]->origin)) end++;
    emit_op(&w, nests->items + first, end - first);
  }
  qf_build(&w.entry, (QfOpSpec){.name = "func.return"});
}
