// MLIR contexts as the commands use them, and their diagnostics as errors.
#ifndef QF_IR_CONTEXT_H
#define QF_IR_CONTEXT_H

#include <mlir-c/Diagnostics.h>

#include "ir/ops.h"
#include "support/console.h"
#include "support/text.h"

// With func, arith and quant loaded, unregistered dialects allowed, and no threads. Free it with `mlirContextDestroy`,
// after its modules and before the file that its resources point into.
MlirContext qf_context_create(void);

typedef struct {
  MlirContext context;
  MlirDiagnosticHandlerID handler;
  const QfConsole *console;
  QfText errors;
  size_t count;
} QfDiagnostics;

// From now on errors are collected, and warnings go to the console. `diagnostics` must not move until the end.
void qf_diagnostics_begin(QfDiagnostics *diagnostics, MlirContext context, const QfConsole *console);
// The errors that were collected, each with its location; or success.
QfStatus qf_diagnostics_end(QfDiagnostics *diagnostics);

// An MlirStringCallback that appends to a QfText.
void qf_append_to_text(MlirStringRef part, void *text);

#endif
