// The work of `quantfold-compile`.
#ifndef QF_TOOLS_COMPILE_H
#define QF_TOOLS_COMPILE_H

#include "commands/command.h"

extern const QfCommand compile_command;

#endif
