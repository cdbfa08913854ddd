// The fused activations that clamp.
#include "ops/activation.h"

#include <string.h>

#include "ir/attributes.h"

#define FUSED "fused_activation_function"

static const struct {
  const char *name;
  QfInterval limits;
} activations[] = {
    {"NONE", {-INFINITY, INFINITY}}, {"RELU", {0, INFINITY}}, {"RELU6", {0, 6}}, {"RELU_N1_TO_1", {-1, 1}}};

QfInterval qf_activation_limits(const char *name) {
  for (size_t i = 0; i < QF_COUNT(activations); i++)
    if (!strcmp(name, activations[i].name)) return activations[i].limits;
  return QF_NO_INTERVAL;
}

QfInterval qf_fused_limits(MlirOperation op) { return qf_activation_limits(qf_as_string(qf_attr(op, FUSED), "NONE")); }

bool qf_set_fused_limits(MlirOperation op, QfInterval limits) {
  for (size_t i = 0; i < QF_COUNT(activations); i++) {
    if (activations[i].limits.min != limits.min || activations[i].limits.max != limits.max) continue;
    qf_set_attr(op, FUSED, qf_string_attr(mlirOperationGetContext(op), activations[i].name));
    return true;
  }
  return false;
}
