// The `export` command: MLIR as a .tflite model.
#include <ctype.h>
#include <string.h>

#include "commands/command.h"
#include "commands/model_output.h"
#include "ir/context.h"
#include "targets/list.h"
#include "tflite/limits.h"
#include "tflite/tflite.h"

typedef struct {
  const char *input, *output;
  int target;
} Options;

static const QfOption options[] = {
    QF_MODEL_ARGUMENT(Options, input, "input", "IN", "The MLIR file, as text or bytecode"),
    QF_OUTPUT_OPTION(Options, output, "OUT", "The .tflite model to write; NAME.cc gives a C array, with NAME.h"),
    QF_CHOICE_OPTION(Options, target, "target", "litert", qf_target_names, "The runtime that NAME.h is for"),
    {0},
};

static bool starts_affine(const char *text, const char *at) {
  if (at > text && (isalnum((unsigned char)at[-1]) || strchr("_$.@%#!^", at[-1]))) return false;
  return !strncmp(at, "affine_map", strlen("affine_map")) || !strncmp(at, "affine_set", strlen("affine_set"));
}

// MLIR's parser recurses into brackets and affine expressions with no limit of its own.
static QfStatus check_nesting(const char *text, size_t size) {
  if (size >= 4 && memcmp(text, "ML\xefR", 4) == 0) return QF_OK;  // Bytecode.
  int depth = 0;
  for (const char *at = text, *end = text + size; at < end; at++) {
    if (*at == '"') {
      for (at++; at < end && *at != '"' && *at != '\n'; at++) at += *at == '\\';
    } else if (*at == '/' && at[1] == '/') {
      at += strcspn(at, "\n\r");
    } else if (*at == '-' && at[1] == '>') {
      at++;
    } else if (*at == 'a' && starts_affine(text, at)) {
      return qf_error("it has an affine map or set, which a .tflite model cannot hold");
    } else if (*at && strchr("([{<", *at) && ++depth > QF_MAX_BRACKET_DEPTH) {
      return qf_error("its brackets nest deeper than the limit of %d", QF_MAX_BRACKET_DEPTH);
    } else if (*at && strchr(")]}>", *at) && depth) {
      depth--;
    }
  }
  return QF_OK;
}

static QfStatus parse(QfCommandRun *command, MlirContext context, const QfMappedFile *file, MlirModule *out_module) {
  QfBytes bytes = file->bytes;
  *out_module = (MlirModule){0};
  if (!bytes.size) return qf_error("the file is empty");
  if (bytes.size >= 8 && memcmp(bytes.data + 4, "TFL3", 4) == 0)
    return qf_error("it is a .tflite model already, not MLIR");
  // The parser needs a NUL after the text, and resources in bytecode point into it.
  const char *text = qf_arena_copy(&command->arena, bytes.data, bytes.size);
  qf_mapped_file_release(file, bytes.data, bytes.size);
  QF_TRY(check_nesting(text, bytes.size));
  QfDiagnostics diagnostics;
  qf_diagnostics_begin(&diagnostics, context, command->console);
  *out_module = mlirModuleCreateParse(context, mlirStringRefCreate(text, bytes.size));
  QF_TRY(qf_diagnostics_end(&diagnostics));
  return out_module->ptr ? QF_OK : qf_error("it is not valid MLIR");
}

static QfStatus write_model(QfCommandRun *command, MlirModule module) {
  const Options *o = command->options;
  QfModelOutput output;
  QfStatus status = qf_model_output_open(o->output, &output);
  QfExportOptions how = {.console = command->console};
  if (!status) status = qf_status_within(qf_tflite_export(module, output.model, how), "%s", o->input);
  if (!status) status = qf_model_output_commit(&output, qf_targets[o->target], &command->arena, &(QfBoardFacts){0});
  qf_model_output_close(&output);
  return status;
}

static QfStatus run(QfCommandRun *command) {
  const Options *o = command->options;
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(o->input, &file));
  MlirContext context = qf_context_create();
  MlirModule module;
  QfStatus status = qf_status_within(parse(command, context, &file, &module), "%s", o->input);
  qf_mapped_file_close(&file);
  if (!status) status = write_model(command, module);
  if (module.ptr) mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return status;
}

const QfCommand qf_export_command = {
    .name = "export",
    .summary = "Write MLIR as a model",
    .description =
        "Takes what `import`, the passes or the LiteRT converter print. If the ops have changed since the import, "
        "their versions and the metadata that derives from them are brought up to date.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
