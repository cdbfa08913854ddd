// Whether a module's resource variables can be made fresh without loading it again.
#ifndef QF_EXECUTE_VARIABLES_H
#define QF_EXECUTE_VARIABLES_H

#include "execute/calls.h"

bool qf_assigns_variable(MlirOperation op);

// Whether the function, or one that it leads to, uses a variable to which its own CALL_ONCE ops give no first value.
bool qf_has_uninitialized_variable(const QfCallGraph *graph, size_t function);

#endif
