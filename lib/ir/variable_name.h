// What tells one resource variable from another.
#ifndef QF_IR_VARIABLE_NAME_H
#define QF_IR_VARIABLE_NAME_H

#include "ir/attributes.h"

// Container and name, as one attribute; null unless the op, which may be null, makes a variable's handle.
static inline MlirAttribute qf_variable_name(MlirOperation handle) {
  MlirAttribute names[] = {qf_attr(handle, "shared_name"), qf_attr(handle, "container")};
  return names[0].ptr ? mlirArrayAttrGet(mlirOperationGetContext(handle), names[1].ptr ? 2 : 1, names) : names[0];
}

#endif
