// Reading and making attributes. A reader takes a null attribute, or one of another kind, and gives its fallback.
#ifndef QF_IR_ATTRIBUTES_H
#define QF_IR_ATTRIBUTES_H

#include <mlir-c/BuiltinAttributes.h>

#include "ir/ops.h"

// Looks in both `<{...}>` and `{...}`. Null if the op is null or lacks it.
MlirAttribute qf_attr(MlirOperation op, const char *name);
static inline bool qf_has_attr(MlirOperation op, const char *name) { return qf_attr(op, name).ptr; }
// An entry of a dictionary, or null.
MlirAttribute qf_entry(MlirAttribute dictionary, const char *name);
// An item of an array, or null.
MlirAttribute qf_item(MlirAttribute array, intptr_t index);
// 0 for anything but an array.
intptr_t qf_item_count(MlirAttribute array);

int64_t qf_as_int(MlirAttribute attribute, int64_t fallback);
double qf_as_float(MlirAttribute attribute, double fallback);
bool qf_as_bool(MlirAttribute attribute, bool fallback);
// Lives as long as the context.
const char *qf_as_string(MlirAttribute attribute, const char *fallback);

MlirAttribute qf_int_attr(MlirContext context, unsigned bits, int64_t value);
MlirAttribute qf_f32_attr(MlirContext context, double value);
MlirAttribute qf_string_attr(MlirContext context, const char *string);
MlirNamedAttribute qf_named(const char *name, MlirAttribute attribute);
// A copy of a dictionary (null counts as empty) with one entry set, or removed if `value` is null.
MlirAttribute qf_with_entry(MlirContext context, MlirAttribute dictionary, const char *name, MlirAttribute value);

// Puts a name with a dot (`qf.fold`) in `{...}`, and any other of an unregistered op in `<{...}>`. A null value removes
// the attribute.
void qf_set_attr(MlirOperation op, const char *name, MlirAttribute value);
// Sets a unit attribute.
void qf_mark(MlirOperation op, const char *name);
// Moves an unregistered op's own attributes from `{...}` to `<{...}>`, where its dialect would print them.
void qf_move_attrs_to_properties(MlirOperation op);

#endif
