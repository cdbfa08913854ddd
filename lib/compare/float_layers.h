// Puts the float form of each layer beside its quantized form, so that one run shows the error of each by itself.
#ifndef QF_COMPARE_FLOAT_LAYERS_H
#define QF_COMPARE_FLOAT_LAYERS_H

#include "compare/tensor_matches.h"

// Appends copies of the float function's ops to the quantized function, where they read the quantized values. The map
// leads from a quantized value to what float arithmetic makes of its inputs. It leads to the value itself where that is
// float arithmetic already, and lacks the values that cannot be computed twice: those of control flow and resources.
QfMap qf_add_float_layers(QfArena *arena, const QfMatchedFunctions *functions);

#endif
