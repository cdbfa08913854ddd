// A user's model: a .tflite file, or a .litertlm bundle that holds some.
#ifndef QF_COMMANDS_MODEL_FILE_H
#define QF_COMMANDS_MODEL_FILE_H

#include <mlir-c/IR.h>

#include "runtime/worker.h"
#include "stats/stats.h"
#include "tflite/bundle.h"

typedef struct {
  const char *path;  // Borrowed.
  QfMappedFile file;
  bool is_bundle;
  QfBundle bundle;
  QfBytes bytes;          // The .tflite that samples go through: the file, or the bundle's language model.
  QfTokenizer tokenizer;  // The bundle's.
  MlirModule module;      // Of `bytes`, after `qf_model_file_import`.
  QfArena arena;
} QfModelFile;

// Errors name the path. The caller closes the model, also after an error.
QfStatus qf_model_file_open(const char *path, QfModelFile *out_model);
// The same for a file that is open. The caller keeps its descriptor.
QfStatus qf_model_file_open_descriptor(int descriptor, const char *name, QfModelFile *out_model);
// Sets `module`, in a context of its own, unless it is set.
QfStatus qf_model_file_import(QfModelFile *model);
// Of `bytes`.
QfFingerprint qf_model_file_fingerprint(const QfModelFile *model);
// Does nothing to `{0}`.
void qf_model_file_close(QfModelFile *model);

// Imports into a new context, which `qf_module_close` destroys with the module.
QfStatus qf_module_open(QfBytes bytes, MlirModule *out_module);
// Takes null.
void qf_module_close(MlirModule module);

#endif
