// MLIR contexts, and their diagnostics as errors.
#include "ir/context.h"

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/Quant.h>

enum { MAX_SHOWN_ERRORS = 20, MAX_MESSAGE_BYTES = 1000 };

MlirContext qf_context_create(void) {
  MlirContext context = mlirContextCreateWithThreading(false);
  mlirContextSetAllowUnregisteredDialects(context, true);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__func__(), context);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__arith__(), context);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__quant__(), context);
  return context;
}

void qf_append_to_text(MlirStringRef part, void *text) { qf_text_add_bytes(text, part.data, part.length); }

static void add_location(QfText *text, MlirLocation location) {
  if (mlirLocationIsAName(location)) {
    qf_text_add(text, "'");
    qf_append_to_text(mlirIdentifierStr(mlirLocationNameGetName(location)), text);
    qf_text_add(text, "': ");
  } else if (mlirLocationIsAFileLineColRange(location)) {
    qf_text_add(text, "line %d, column %d: ", mlirLocationFileLineColRangeGetStartLine(location),
                mlirLocationFileLineColRangeGetStartColumn(location));
  }
}

static MlirLogicalResult handle(MlirDiagnostic diagnostic, void *user) {
  QfDiagnostics *diagnostics = user;
  QfText line = {0};
  add_location(&line, mlirDiagnosticGetLocation(diagnostic));
  mlirDiagnosticPrint(diagnostic, qf_append_to_text, &line);
  if (mlirDiagnosticGetSeverity(diagnostic) != MlirDiagnosticError) {
    qf_warn(diagnostics->console, "%s", qf_text_string(&line));
  } else if (diagnostics->count++ < MAX_SHOWN_ERRORS) {
    if (diagnostics->errors.size) qf_text_add(&diagnostics->errors, "\n  ");
    qf_text_add_printable(&diagnostics->errors, line.data, QF_MIN(line.size, MAX_MESSAGE_BYTES));
  }
  qf_text_free(&line);
  return mlirLogicalResultSuccess();
}

void qf_diagnostics_begin(QfDiagnostics *diagnostics, MlirContext context, const QfConsole *console) {
  *diagnostics = (QfDiagnostics){.context = context, .console = console};
  diagnostics->handler = mlirContextAttachDiagnosticHandler(context, handle, diagnostics, NULL);
}

QfStatus qf_diagnostics_end(QfDiagnostics *diagnostics) {
  mlirContextDetachDiagnosticHandler(diagnostics->context, diagnostics->handler);
  if (diagnostics->count > MAX_SHOWN_ERRORS)
    qf_text_add(&diagnostics->errors, "\n  and %zu more", diagnostics->count - MAX_SHOWN_ERRORS);
  QfStatus status = diagnostics->count ? qf_error("%s", qf_text_string(&diagnostics->errors)) : QF_OK;
  qf_text_free(&diagnostics->errors);
  return status;
}
