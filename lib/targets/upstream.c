// A compiler of linalg or TOSA. It has no fixed kernels, so each weight is dequantized by ops of the same dialect.
#include "targets/target.h"

static const char dequantizes[] = "the compiler takes a dequantize before any op";

static const QfKernelException exceptions[] = {
    {"linalg.*", .adds = QF_QUANTIZES, .why = dequantizes},
    {"tosa.*", .adds = QF_QUANTIZES, .why = dequantizes},
};

const QfTarget qf_target_upstream = {"upstream", QF_TARGET_LIST(exceptions, exceptions)};
