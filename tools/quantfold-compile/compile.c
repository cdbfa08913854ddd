// Takes a model through the passes and LLVM, and writes its object file and header.
#include "compile.h"

#include <ctype.h>
#include <string.h>

#include "codegen/passes.h"
#include "codegen/tensors.h"
#include "commands/model_file.h"
#include "header.h"
#include "ir/tensors.h"
#include "lowering/passes.h"

typedef struct {
  const char *model, *output, *name, *triple, *cpu;
} Options;

static const QfOption options[] = {
    QF_MODEL_ARGUMENT(Options, model, "model", "MODEL", "The .tflite model"),
    QF_OUTPUT_OPTION(Options, output, "OUT",
                     "The object file to write. Its header goes beside it, with .h for its suffix"),
    QF_STRING_OPTION(Options, name, "name", NULL, "What the names in both begin with (default: the file's name)",
                     .metavar = "NAME"),
    QF_STRING_OPTION(Options, triple, "triple", NULL,
                     "The system, such as aarch64-linux-gnu or thumbv7em-none-eabi (default: this one)",
                     .metavar = "T"),
    QF_STRING_OPTION(
        Options, cpu, "cpu", NULL,
        "The CPU, such as x86-64-v3, cortex-a76 or cortex-m4 (default: this one, or with --triple the least)",
        .metavar = "C"),
    {0},
};

typedef struct {
  QfCommandRun *run;
  const Options *options;
  const char *header_path;
  Signature signature;
  Machine machine;
  QfModelFile model;
  QfOutput *object, *header;
} Job;

static bool is_name_character(char c) { return c == '_' || (isascii(c) && isalnum(c)); }

static QfStatus choose_names(Job *job) {
  QfArena *arena = &job->run->arena;
  const Options *o = job->options;
  const char *file = strrchr(o->output, '/') ? strrchr(o->output, '/') + 1 : o->output, *dot = strrchr(file, '.');
  int stem = (int)(dot && dot > file ? (size_t)(dot - file) : strlen(file));
  job->header_path = qf_arena_format(arena, "%.*s.h", (int)(file - o->output) + stem, o->output);
  if (!stem || !strcmp(o->output, "-") || qf_same_file(job->header_path, o->output))
    return qf_usage_error("-o: give the path of an object file, such as net.o");
  if (qf_same_file(job->header_path, o->model))
    return qf_error("%s: is also an input (MODEL), which would be lost; give -o another path", job->header_path);

  char *name = qf_arena_format(arena, "%s%.*s", isdigit((unsigned char)*file) ? "net_" : "", stem, file);
  for (char *at = name; *at; at++) *at = is_name_character(*at) ? *at : '_';
  job->signature.name = o->name ? o->name : name;
  bool is_identifier = *job->signature.name && !isdigit((unsigned char)*job->signature.name);
  for (const char *at = job->signature.name; *at; at++) is_identifier &= is_name_character(*at);
  return is_identifier ? QF_OK : qf_usage_error("--name: '%s' is not a C identifier", job->signature.name);
}

// Whatever needs another subgraph is an op that cannot be compiled.
static MlirOperation keep_first_function(Job *job, const char *entry) {
  QfOps functions = qf_functions(&job->run->arena, mlirModuleGetOperation(job->model.module));
  size_t signatures = 0;
  for (size_t i = 1; i < functions.count; i++) {
    signatures += !qf_has_attr(functions.items[i], "sym_visibility");
    mlirOperationDestroy(functions.items[i]);
  }
  if (signatures)
    qf_warn(job->run->console, "the model has %zu signatures, and only the first is compiled", signatures + 1);
  qf_set_attr(functions.items[0], "sym_name", qf_string_attr(mlirModuleGetContext(job->model.module), entry));
  return functions.items[0];
}

static MlirValue value_of(MlirOperation function, const Port *port) {
  if (port->is_output) return qf_operand(qf_function_return(function), port->position);
  return mlirBlockGetArgument(qf_op_block(function, 0), port->position);
}

static void list_ports(Job *job, MlirOperation function) {
  int counts[] = {(int)mlirBlockGetNumArguments(qf_op_block(function, 0)),
                  (int)mlirOperationGetNumOperands(qf_function_return(function))};
  for (int i = 0; i < counts[0] + counts[1]; i++) {
    Port port = {.is_output = i >= counts[0], .position = i < counts[0] ? i : i - counts[0]};
    port.name = qf_tensor_name(value_of(function, &port));
    port.type = mlirValueGetType(value_of(function, &port));
    QF_PUSH(&job->run->arena, &job->signature.ports, port);
  }
}

static QfStatus compile(Job *job) {
  MlirModule module = job->model.module;
  const QfJob passes = {.console = job->run->console};
  const char *entry = qf_arena_format(&job->run->arena, "%s_run", job->signature.name);
  MlirOperation function = keep_first_function(job, entry);
  list_ports(job, function);
  QF_TRY(qf_pass_run(&qf_fix_batch, &passes, module, "%s", ""));
  QF_TRY(qf_pass_run(&qf_lower_to_linalg, &passes, module, "%s", ""));
  QF_EACH (port, &job->signature.ports) port->sizes = qf_type_of(qf_sized_value(value_of(function, port)));
  QF_TRY(qf_pass_run(&qf_vectorize, &passes, module, "isa=%s", qf_isa_names[job->machine.isa]));
  QF_TRY(qf_pass_run(&qf_plan_arena, &passes, module, "%s", ""));
  MlirBlock body = qf_op_block(qf_first_op(mlirModuleGetBody(module)), 0);
  MlirValue arena = mlirBlockGetArgument(body, mlirBlockGetNumArguments(body) - 1);
  job->signature.arena_bytes = mlirShapedTypeGetDimSize(mlirValueGetType(arena), 0);
  return machine_compile(&job->machine, module, entry, job->object);
}

static QfStatus write_both(Job *job) {
  QfText text = {0};
  header_write(&job->run->arena, &job->signature, &job->machine, &text);
  const char *header = qf_text_move_to(&text, &job->run->arena);
  QF_TRY(qf_output_append(job->header, header, strlen(header)));
  qf_text_add(&text, "Wrote %s and %s for %s (%s)\n  object  ", qf_printable(&job->run->arena, job->options->output),
              qf_printable(&job->run->arena, job->header_path), job->machine.cpu, qf_isa_names[job->machine.isa]);
  qf_text_add_size(&text, qf_output_size(job->object));
  qf_text_add(&text, "\n  arena   ");
  qf_text_add_size(&text, (uint64_t)job->signature.arena_bytes);
  const char *summary = qf_text_move_to(&text, &job->run->arena);
  QF_TRY(qf_output_commit(job->object));
  QF_TRY(qf_output_commit(job->header));
  qf_text_add(&job->run->text, "%s\n", summary);
  return QF_OK;
}

static QfStatus run_job(Job *job) {
  const Options *o = job->options;
  QF_TRY(choose_names(job));
  QF_TRY(machine_open(&job->run->arena, o->triple, o->cpu, &job->machine));
  QF_TRY(qf_model_file_open(o->model, &job->model));
  QF_TRY(qf_model_file_import(&job->model));
  QF_TRY(qf_output_open(o->output, &job->object));
  QF_TRY(qf_output_open(job->header_path, &job->header));
  QF_TRY(qf_status_within(compile(job), "%s", o->model));
  return write_both(job);
}

static QfStatus run(QfCommandRun *command) {
  Job job = {.run = command, .options = command->options};
  QfStatus status = run_job(&job);
  qf_output_close(job.header);
  qf_output_close(job.object);
  qf_model_file_close(&job.model);
  machine_close(&job.machine);
  return status;
}

const QfCommand compile_command = {
    .name = "quantfold-compile",
    .summary = "Compile a quantized model to an object file and a C header",
    .description =
        "The object has one function, NAME_run, which needs no runtime and allocates nothing. Its integer ops give the "
        "bits of LiteRT's reference kernels on every CPU.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
