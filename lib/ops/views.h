// Views: the ops that hand on the values of their operand 0 in another type or order, and so may hide a weight.
#ifndef QF_OPS_VIEWS_H
#define QF_OPS_VIEWS_H

#include "ir/ops.h"

// Each function takes a set of these.
typedef enum {
  QF_VIEW_QUANTIZE = 1 << 0,
  QF_VIEW_DEQUANTIZE = 1 << 1,
  QF_VIEW_CAST = 1 << 2,
  QF_VIEW_DENSIFY = 1 << 3,
  QF_VIEW_LAYOUT = 1 << 4,  // The reshapes, transposes and broadcasts of linalg, tensor and TOSA.
  QF_VIEW_CONVERSION = QF_VIEW_QUANTIZE | QF_VIEW_DEQUANTIZE,
  QF_VIEW_NARROWING = QF_VIEW_QUANTIZE | QF_VIEW_CAST,  // What makes a stored weight of a float constant.
} QfViewKind;

// False for a null op, and for one that lacks its operand.
bool qf_is_view(MlirOperation op, unsigned kinds);
// One step back: the operand of the view that gives `value`, or null if no such view does.
MlirValue qf_viewed(MlirValue value, unsigned kinds);
// All the steps back; `value` itself if there are none.
MlirValue qf_look_through(MlirValue value, unsigned kinds);
// The same. `axis` moves with the value, and becomes -1 if the source has no such axis.
MlirValue qf_look_through_with_axis(MlirValue value, unsigned kinds, int *axis);

#endif
