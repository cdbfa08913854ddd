// Finds the Python that has LiteRT.
#ifndef QF_RUNTIME_PYTHON_H
#define QF_RUNTIME_PYTHON_H

#include "support/memory.h"

// The first there is of: the build tree's environment, the environment that quantfold is installed in, the active
// virtual or conda environment, and `python3` on the PATH.
const char *qf_find_python(QfArena *arena);

#endif
