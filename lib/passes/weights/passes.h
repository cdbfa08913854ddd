// The passes that quantize the weights of ops whose activations stay float.
#ifndef QF_PASSES_WEIGHTS_PASSES_H
#define QF_PASSES_WEIGHTS_PASSES_H

#include "ir/pass.h"

extern const QfPass qf_prepare_dynamic_range, qf_quantize, qf_post_quantize;

#endif
