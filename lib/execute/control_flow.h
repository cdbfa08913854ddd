// The control-flow ops that we can run ourselves, and where a function can be cut to do so.
#ifndef QF_EXECUTE_CONTROL_FLOW_H
#define QF_EXECUTE_CONTROL_FLOW_H

#include "execute/probe_plan.h"

typedef struct {
  QfStepKind kind;
  size_t callee_count, callees[2];
} QfControl;

// False for any other op.
bool qf_control_of(const QfCallGraph *graph, MlirOperation op, QfControl *out_control);

// Arrays are handed from piece to piece. A resource handle cannot be, but each piece can make it anew, once it is
// known which handle a body's argument or a loop's result is. `{.arena, .graph}` is ready for use.
typedef struct {
  QfArena *arena;
  const QfCallGraph *graph;
  QfMap origins;  // From such a value to the repeatable one that it is.
} QfHandles;

// The repeatable value, of a type that is no array, that `value` is. Null if there is none.
MlirValue qf_handle_origin(const QfHandles *handles, MlirValue value);

// Whether all that goes in and out of the op is an array or a known handle. If so, records the handles among its
// bodies' arguments and its results.
bool qf_bind_handles(QfHandles *handles, MlirOperation op, const QfControl *control);

// Counts, during a walk over a function, the uses still to come of values that must stay in one piece: strings, lists,
// unknown handles, and variable tensors. `{0}` is the start.
typedef struct {
  QfMap values;
  size_t uses;
} QfPinned;

void qf_pinned_pass(QfPinned *pinned, const QfHandles *handles, MlirOperation op);

#endif
