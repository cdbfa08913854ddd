// The passes that get more accuracy from the same statistics, in the order in which they run.
#ifndef QF_PASSES_ACCURACY_PASSES_H
#define QF_PASSES_ACCURACY_PASSES_H

#include "ir/pass.h"

// Between qf-attach-stats and qf-choose-params.
extern const QfPass qf_smooth, qf_choose_ranges, qf_equalize, qf_pool_to_mean, qf_record_factors, qf_mark_fragile;
// Between qf-choose-params and qf-fold-to-integer.
extern const QfPass qf_correct_bias;
// Before the passes for weights, under any scheme.
extern const QfPass qf_spare_logarithms, qf_spare_features;

typedef enum { QF_RANGE_MIN_MAX, QF_RANGE_PERCENTILE, QF_RANGE_LEAST_SQUARES } QfRangeMethod;
// Ends with NULL.
extern const char *const qf_range_method_names[];

#endif
