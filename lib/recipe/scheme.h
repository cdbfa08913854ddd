// The quantization schemes: one row each.
#ifndef QF_RECIPE_SCHEME_H
#define QF_RECIPE_SCHEME_H

#include "numerics/format.h"

typedef enum {
  QF_SCHEME_DYNAMIC_INT8,
  QF_SCHEME_WEIGHT_INT8,
  QF_SCHEME_FLOAT16,
  QF_SCHEME_DYNAMIC_INT4,
  QF_SCHEME_WEIGHT_INT4,
  QF_SCHEME_INT8,
  QF_SCHEME_INT16X8,
  QF_SCHEME_INT8X4,
  QF_SCHEME_FLOAT,  // Leaves an op as it is.
  QF_SCHEME_COUNT,
} QfSchemeId;

typedef struct {
  int weight_bits;      // Names a row of the number formats.
  int activation_bits;  // 0 for float activations; any other needs statistics.
  bool hybrid;          // Kernels that can, read the integer weights themselves.
} QfScheme;

extern const QfScheme qf_schemes[QF_SCHEME_COUNT];
static inline const QfNumberFormat *qf_scheme_format(QfSchemeId scheme) {
  return qf_weight_format(qf_schemes[scheme].weight_bits);
}
// Each ends with NULL, so that it serves as an option's choices. The second lacks "float".
extern const char *const qf_scheme_names[QF_SCHEME_COUNT + 1];
extern const char *const qf_quantizing_scheme_names[QF_SCHEME_COUNT];

#endif
