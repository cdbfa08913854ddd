// Builds ops on values of any number of lanes. One lane is a scalar, and not a vector.
#ifndef QF_CODEGEN_EMIT_VECTOR_H
#define QF_CODEGEN_EMIT_VECTOR_H

#include "lowering/emit.h"

enum { QF_MAX_LANES = 256, QF_ANY_LANE = -1 };

MlirType qf_vector_type(MlirType element, int lanes);
MlirType qf_lanes_type(MlirType element, int lanes);
int qf_lanes_of(MlirValue value);
MlirType qf_lane_type(MlirValue value);

// Repeats a scalar. A vector stays as it is.
MlirValue qf_spread(const QfBuilder *b, MlirValue value, int lanes);
// `qf_arith_by` and `qf_resize`, lane by lane.
MlirValue qf_lanes_by(const QfBuilder *b, const char *name, MlirValue left, int64_t right);
MlirValue qf_lanes_resize(const QfBuilder *b, MlirValue value, bool is_signed, int bits);
// The same bits of a vector, as a vector of integers of another width.
MlirValue qf_recut(const QfBuilder *b, MlirValue vector, int bits);

// Lane i is `mask[i]` of the two vectors end to end, or QF_ANY_LANE.
MlirValue qf_shuffle(const QfBuilder *b, MlirValue first, MlirValue second, const int64_t *mask, int lanes);
// Every `step`th lane from `start` on. Those past the end hold anything.
MlirValue qf_take_lanes(const QfBuilder *b, MlirValue vector, int start, int step, int lanes);
// A power of two of equal vectors, end to end. It overwrites the array.
MlirValue qf_join_lanes(const QfBuilder *b, MlirValue *vectors, int count);
// A scalar is each of its lanes.
MlirValue qf_lane(const QfBuilder *b, MlirValue value, int lane);

#endif
