// .tflite files in and out of MLIR. docs/ir.md describes the IR.
#ifndef QF_TFLITE_TFLITE_H
#define QF_TFLITE_TFLITE_H

#include <mlir-c/IR.h>

#include "support/console.h"
#include "support/mapped_file.h"
#include "support/output.h"
#include "support/threads.h"

// Reads a model. Large constants point into `bytes`, which must outlive the context; their pages are not touched. The
// caller destroys the module, and puts the file's name before an error.
QfStatus qf_tflite_import(MlirContext context, QfBytes bytes, MlirModule *out_module);

// `{0}` writes at the start of the output, on the caller's thread.
typedef struct {
  uint64_t base;               // Where the model starts in the output; a multiple of 16.
  QfThreads *threads;          // Round the deferred weights and copy the large constants.
  const QfMappedFile *source;  // The imported file, whose pages are released once they are used.
  const QfConsole *console;    // Gets the progress, and may stop the work.
  // Needed for weights with late scales. Made true if one of them is not finite, and the output is then of no use.
  bool *out_is_not_finite;
} QfExportOptions;

// Writes the model, which then ends at `qf_output_size`; the caller commits the output. Leaves the module as it is.
QfStatus qf_tflite_export(MlirModule module, QfOutput *output, QfExportOptions options);

#endif
