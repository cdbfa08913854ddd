// The `import` command: a .tflite model as MLIR text.
#include "commands/command.h"
#include "commands/model_file.h"

enum { FLUSH_BYTES = 1 << 20 };

typedef struct {
  const char *model, *output;
} Options;

static const QfOption options[] = {
    QF_MODEL_ARGUMENT(Options, model, "model", "MODEL", "The .tflite model"),
    QF_OUTPUT_OPTION(Options, output, "OUT", "The MLIR file to write, or - for standard output"),
    {0},
};

typedef struct {
  QfOutput *output;
  QfText pending;
  QfStatus status;
} Printer;

static void flush(Printer *printer) {
  if (!printer->status)
    printer->status = qf_output_append(printer->output, printer->pending.data, printer->pending.size);
  printer->pending.size = 0;
}

static void print_part(MlirStringRef part, void *user) {
  Printer *printer = user;
  qf_text_add_bytes(&printer->pending, part.data, part.length);
  if (printer->pending.size >= FLUSH_BYTES) flush(printer);
}

static QfStatus print_module(MlirModule module, const char *path) {
  Printer printer = {0};
  QF_TRY(qf_output_open(path, &printer.output));
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOperationPrintWithFlags(mlirModuleGetOperation(module), flags, print_part, &printer);
  mlirOpPrintingFlagsDestroy(flags);
  flush(&printer);
  QfStatus status = printer.status ? printer.status : qf_output_commit(printer.output);
  qf_text_free(&printer.pending);
  qf_output_close(printer.output);
  return status;
}

static QfStatus run(QfCommandRun *command) {
  const Options *o = command->options;
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(o->model, &file));
  MlirModule module;
  QfStatus status = qf_status_within(qf_module_open(file.bytes, &module), "%s", o->model);
  if (!status) status = print_module(module, o->output);
  qf_module_close(module);
  qf_mapped_file_close(&file);
  return status;
}

const QfCommand qf_import_command = {
    .name = "import",
    .summary = "Print a model as MLIR",
    .description =
        "The IR is the LiteRT converter's generic `tfl` form. What that form lacks is kept in `qf.*` attributes, so "
        "that `export` restores the model field by field.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
