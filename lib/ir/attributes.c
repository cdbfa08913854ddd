// Reading and making attributes.
#include "ir/attributes.h"

#include <mlir-c/BuiltinTypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/bridge.h"

MlirAttribute qf_attr(MlirOperation op, const char *name) {
  return op.ptr ? mlirOperationGetAttributeByName(op, qf_ref(name)) : (MlirAttribute){0};
}

static bool is_dictionary(MlirAttribute attribute) { return attribute.ptr && mlirAttributeIsADictionary(attribute); }

MlirAttribute qf_entry(MlirAttribute dictionary, const char *name) {
  return is_dictionary(dictionary) ? mlirDictionaryAttrGetElementByName(dictionary, qf_ref(name)) : (MlirAttribute){0};
}

intptr_t qf_item_count(MlirAttribute array) {
  return array.ptr && mlirAttributeIsAArray(array) ? mlirArrayAttrGetNumElements(array) : 0;
}

MlirAttribute qf_item(MlirAttribute array, intptr_t index) {
  return index >= 0 && index < qf_item_count(array) ? mlirArrayAttrGetElement(array, index) : (MlirAttribute){0};
}

int64_t qf_as_int(MlirAttribute attribute, int64_t fallback) {
  if (!attribute.ptr || !mlirAttributeIsAInteger(attribute)) return fallback;
  MlirType type = mlirAttributeGetType(attribute);
  if (!mlirTypeIsAInteger(type)) return mlirIntegerAttrGetValueInt(attribute);
  unsigned bits = mlirIntegerTypeGetWidth(type);
  if (!bits || bits > 64) return fallback;
  if (bits == 1) return mlirIntegerAttrGetValueUInt(attribute) != 0;
  if (mlirIntegerTypeIsUnsigned(type)) return (int64_t)mlirIntegerAttrGetValueUInt(attribute);
  return mlirIntegerTypeIsSigned(type) ? mlirIntegerAttrGetValueSInt(attribute) : mlirIntegerAttrGetValueInt(attribute);
}

double qf_as_float(MlirAttribute attribute, double fallback) {
  return attribute.ptr && mlirAttributeIsAFloat(attribute) ? mlirFloatAttrGetValueDouble(attribute) : fallback;
}

bool qf_as_bool(MlirAttribute attribute, bool fallback) {
  return attribute.ptr && mlirAttributeIsABool(attribute) ? mlirBoolAttrGetValue(attribute) : fallback;
}

const char *qf_as_string(MlirAttribute attribute, const char *fallback) {
  if (!attribute.ptr || !mlirAttributeIsAString(attribute)) return fallback;
  MlirStringRef string = mlirStringAttrGetValue(attribute);
  return string.length ? string.data : "";
}

MlirAttribute qf_int_attr(MlirContext context, unsigned bits, int64_t value) {
  return mlirIntegerAttrGet(mlirIntegerTypeGet(context, bits), value);
}

MlirAttribute qf_f32_attr(MlirContext context, double value) {
  return mlirFloatAttrDoubleGet(context, mlirF32TypeGet(context), value);
}

MlirAttribute qf_string_attr(MlirContext context, const char *string) {
  return mlirStringAttrGet(context, qf_ref(string));
}

MlirNamedAttribute qf_named(const char *name, MlirAttribute attribute) {
  return mlirNamedAttributeGet(mlirIdentifierGet(mlirAttributeGetContext(attribute), qf_ref(name)), attribute);
}

MlirAttribute qf_with_entry(MlirContext context, MlirAttribute dictionary, const char *name, MlirAttribute value) {
  intptr_t size = is_dictionary(dictionary) ? mlirDictionaryAttrGetNumElements(dictionary) : 0, count = 0;
  MlirNamedAttribute *entries = qf_alloc((size_t)size + 1, sizeof *entries);
  for (intptr_t i = 0; i < size; i++) {
    entries[count] = mlirDictionaryAttrGetElement(dictionary, i);
    count += !qf_ref_is(mlirIdentifierStr(entries[count].name), name);
  }
  if (value.ptr) entries[count++] = qf_named(name, value);
  MlirAttribute changed = mlirDictionaryAttrGet(context, count, entries);
  free(entries);
  return changed;
}

// Only a registered op has a type ID.
static bool is_registered(MlirOperation op) { return !mlirTypeIDIsNull(mlirOperationGetTypeID(op)); }

void qf_set_attr(MlirOperation op, const char *name, MlirAttribute value) {
  if (strchr(name, '.') || is_registered(op)) {
    if (value.ptr)
      mlirOperationSetAttributeByName(op, qf_ref(name), value);
    else
      mlirOperationRemoveAttributeByName(op, qf_ref(name));
    return;
  }
  mlirOperationRemoveDiscardableAttributeByName(op, qf_ref(name));
  if (!value.ptr && !qf_has_attr(op, name)) return;
  MlirAttribute properties = qf_with_entry(mlirOperationGetContext(op), qf_bridge_properties(op), name, value);
  qf_bridge_set_properties(op, mlirDictionaryAttrGetNumElements(properties) ? properties : (MlirAttribute){0});
}

void qf_mark(MlirOperation op, const char *name) {
  qf_set_attr(op, name, mlirUnitAttrGet(mlirOperationGetContext(op)));
}

void qf_move_attrs_to_properties(MlirOperation op) {
  if (is_registered(op)) return;
  for (intptr_t i = mlirOperationGetNumAttributes(op); i-- > 0;) {
    MlirNamedAttribute attribute = mlirOperationGetAttribute(op, i);
    MlirStringRef name = mlirIdentifierStr(attribute.name);
    bool is_own = name.length && strlen(name.data) == name.length && !strchr(name.data, '.');
    if (is_own) qf_set_attr(op, name.data, attribute.attribute);
  }
}
