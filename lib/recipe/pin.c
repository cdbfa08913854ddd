// Writes and reads `qf.choice`.
#include "recipe/pin.h"

#include <string.h>

#include "ir/attributes.h"

#define CHOICE "qf.choice"

void qf_pin_choice(MlirOperation op, QfChoice choice) {
  MlirContext context = mlirOperationGetContext(op);
  MlirNamedAttribute entries[] = {qf_named("scheme", qf_string_attr(context, qf_scheme_names[choice.scheme])),
                                  qf_named("per_tensor", mlirUnitAttrGet(context))};
  qf_set_attr(op, CHOICE, mlirDictionaryAttrGet(context, choice.per_tensor ? 2 : 1, entries));
}

bool qf_pinned_choice(MlirOperation op, QfChoice *out_choice) {
  MlirAttribute pinned = qf_attr(op, CHOICE);
  const char *name = qf_as_string(qf_entry(pinned, "scheme"), NULL);
  for (int i = 0; name && qf_scheme_names[i]; i++) {
    if (strcmp(name, qf_scheme_names[i]) != 0) continue;
    *out_choice = qf_default_choice((QfSchemeId)i);
    out_choice->per_tensor = qf_entry(pinned, "per_tensor").ptr;
    return true;
  }
  return false;
}
