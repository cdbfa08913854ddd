// Gives the float model the error of one quantized layer, and no other.
#include "compare/injection.h"

#include "compare/copies.h"
#include "constants/constant.h"

// Of the ops between matched tensors.
enum { MAX_DEPTH = 64 };

typedef struct {
  QfArena *arena;
  const QfLayerSite *site;
  QfInjection *injection;
  QfBuilder builder;
  QfMap copies;  // From a value of the quantized module.
} Injector;

static MlirValue note(Injector *injector, MlirValue value) {
  QF_PUSH(injector->arena, &injector->injection->added, qf_producer(value));
  return value;
}

// The float model's own value, in the type that the quantized model has for it. Null if it comes too late.
static MlirValue take_input(Injector *injector, MlirValue original, MlirValue quantized) {
  MlirOperation from = qf_producer(original), place = qf_producer(injector->site->original);
  if (from.ptr && !mlirOperationEqual(from, place) && !(place.ptr && mlirOperationIsBeforeInBlock(from, place)))
    return (MlirValue){0};
  QfTensorType type = qf_type_of(quantized);
  if (!type.quantized || !qf_is_f32(original)) return original;
  return note(injector, qf_build_quantize(&injector->builder, original, type.element));
}

static MlirValue copy_value(Injector *injector, MlirValue value, int depth) {
  MlirValue copy = qf_counterpart(&injector->copies, value);
  if (copy.ptr) return copy;
  MlirOperation op = qf_producer(value);
  MlirValue original = qf_counterpart(&injector->site->functions->to_original, value);
  if (original.ptr && !(op.ptr && mlirValueEqual(value, injector->site->quantized))) {
    copy = take_input(injector, original, value);
    qf_map_put(injector->arena, &injector->copies, QF_KEY(value), copy.ptr);
    return copy;
  }
  if (!op.ptr || depth > MAX_DEPTH || !qf_can_copy(op)) return (MlirValue){0};
  intptr_t count = mlirOperationGetNumOperands(op);
  MlirValue *operands = QF_NEW(injector->arena, MlirValue, (size_t)count);
  for (intptr_t i = 0; i < count; i++) {
    operands[i] = copy_value(injector, mlirOperationGetOperand(op, i), depth + 1);
    if (!operands[i].ptr) return (MlirValue){0};
  }
  MlirOperation twin = qf_build_copy(&injector->builder, op, operands);
  note(injector, qf_result(twin, 0));
  for (intptr_t i = 0; qf_result(op, i).ptr; i++)
    qf_map_put(injector->arena, &injector->copies, QF_KEY(qf_result(op, i)), qf_result(twin, i).ptr);
  return qf_counterpart(&injector->copies, value);
}

static MlirValue copy_as_float(Injector *injector, MlirValue value) {
  MlirValue copy = copy_value(injector, value, 0);
  return !copy.ptr || qf_is_f32(copy) ? copy : note(injector, qf_build_dequantize(&injector->builder, copy));
}

static MlirValue limit(Injector *injector, const char *op, MlirValue value, double bound) {
  MlirType type = qf_tensor_type_get(0, NULL, qf_type_of(value).element);
  MlirAttribute elements = qf_elements_copy(type, &(float){(float)bound}, sizeof(float), "bound");
  MlirValue constant = note(injector, qf_build_constant(&injector->builder, type, elements));
  QfOpSpec spec = {.name = op, .operands = QF_VALUES(value, constant), .results = QF_TYPES(mlirValueGetType(value))};
  return note(injector, qf_build_value(&injector->builder, spec));
}

// Where the layer clips, the rounding of its inputs does not show in its result either.
static MlirValue clip(Injector *injector, const QfLayerComparison *layer, MlirValue value) {
  if (isnan(layer->scale)) return value;
  return limit(injector, "tfl.minimum", limit(injector, "tfl.maximum", value, layer->least), layer->greatest);
}

// The layer's inputs are rounded for it, which is the error of other layers. The float layer on the same rounded inputs
// takes that out again.
bool qf_inject_error(QfArena *arena, const QfLayerSite *site, const QfLayerComparison *layer,
                     QfInjection *out_injection) {
  MlirValue original = site->original;
  *out_injection = (QfInjection){.original = original};
  Injector injector = {arena, site, out_injection, .builder = qf_builder_after_value(original)};
  injector.builder.location = mlirLocationUnknownGet(injector.builder.context);
  MlirValue rough = copy_as_float(&injector, site->quantized);
  MlirValue smooth = site->float_result.ptr ? copy_as_float(&injector, site->float_result) : original;
  if (!rough.ptr || !smooth.ptr) return false;
  if (!mlirValueEqual(smooth, original)) {
    // In this order, a mask's huge values cancel before they meet the small ones.
    MlirValue exact = clip(&injector, layer, original);
    MlirValue others =
        note(&injector, qf_build_elementwise(&injector.builder, "tfl.sub", exact, clip(&injector, layer, smooth)));
    rough = note(&injector, qf_build_elementwise(&injector.builder, "tfl.add", others, rough));
  }
  mlirValueReplaceAllUsesExcept(original, rough, (intptr_t)out_injection->added.count, out_injection->added.items);
  out_injection->disturbed = rough;
  return true;
}

void qf_injection_undo(QfInjection *injection) {
  if (injection->disturbed.ptr) mlirValueReplaceAllUsesOfWith(injection->disturbed, injection->original);
  while (injection->added.count) mlirOperationDestroy(injection->added.items[--injection->added.count]);
}
