// The quantization schemes.
#include "recipe/scheme.h"

const QfScheme qf_schemes[QF_SCHEME_COUNT] = {
    [QF_SCHEME_DYNAMIC_INT8] = {.weight_bits = 8, .hybrid = true},
    [QF_SCHEME_WEIGHT_INT8] = {.weight_bits = 8},
    [QF_SCHEME_FLOAT16] = {.weight_bits = 16},
    [QF_SCHEME_DYNAMIC_INT4] = {.weight_bits = 4, .hybrid = true},
    [QF_SCHEME_WEIGHT_INT4] = {.weight_bits = 4},
    [QF_SCHEME_INT8] = {.weight_bits = 8, .activation_bits = 8},
    [QF_SCHEME_INT16X8] = {.weight_bits = 8, .activation_bits = 16},
    [QF_SCHEME_INT8X4] = {.weight_bits = 4, .activation_bits = 8},
    [QF_SCHEME_FLOAT] = {.weight_bits = 32},
};

#define QUANTIZING_NAMES                                                                                               \
  [QF_SCHEME_DYNAMIC_INT8] = "dynamic-int8", [QF_SCHEME_WEIGHT_INT8] = "weight-int8", [QF_SCHEME_FLOAT16] = "float16", \
  [QF_SCHEME_DYNAMIC_INT4] = "dynamic-int4", [QF_SCHEME_WEIGHT_INT4] = "weight-int4", [QF_SCHEME_INT8] = "int8",       \
  [QF_SCHEME_INT16X8] = "int16x8", [QF_SCHEME_INT8X4] = "int8x4"

const char *const qf_scheme_names[QF_SCHEME_COUNT + 1] = {QUANTIZING_NAMES, [QF_SCHEME_FLOAT] = "float"};
const char *const qf_quantizing_scheme_names[QF_SCHEME_COUNT] = {QUANTIZING_NAMES};
