// A model made ready for LiteRT, so that chosen values inside it can be observed as it runs.
#include <stdlib.h>
#include <sys/stat.h>

#include "execute/function_piece.h"
#include "execute/program_state.h"
#include "execute/variables.h"
#include "ir/types.h"
#include "tflite/tflite.h"

static QfStatus export_to_memory(QfProgram *program, MlirModule module, const QfMappedFile *source) {
  QF_TRY(qf_output_open_memory(&program->output));
  program->descriptor = qf_output_descriptor(program->output);
  // A model that only hands its inputs back has no pieces.
  if (!qf_first_op(mlirModuleGetBody(module)).ptr) return QF_OK;
  return qf_tflite_export(module, program->output, (QfExportOptions){.source = source});
}

// LiteRT repacks the weights, and keeps every probed tensor until the end of a run.
static uint64_t footprint(const QfProgram *program, const QfProgramSource *source) {
  struct stat file;
  uint64_t bytes = fstat(program->descriptor, &file) ? 0 : (uint64_t)file.st_size;
  for (size_t i = 0; i < source->probe_count; i++) {
    QfTensorType type = qf_type_of(source->probes[i].value);
    bytes += (uint64_t)QF_MAX(type.count, 0) * (uint64_t)type.bits / 8;
  }
  return bytes;
}

static QfStatus prepare(QfProgram *program, const QfProgramSource *source) {
  QF_TRY(qf_interface_read(&program->arena, source->module, &program->interface));
  program->language_model = qf_language_model_find(&program->arena, &program->interface);
  QfCallGraph graph = qf_call_graph(&program->arena, source->module);
  QF_EACH (function, &graph.functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) program->loads_for_each_sample |= qf_is_random(op);
  }
  for (size_t i = 0; i < program->interface.entry_count; i++) {
    if (!qf_has_uninitialized_variable(&graph, program->interface.entries[i].function)) continue;
    program->loads_for_each_sample = true;
    // Where the other kernels fail, XNNPACK reads whatever its memory held.
    if (program->has_probes && program->backend == QF_BACKEND_XNNPACK) program->backend = QF_BACKEND_OPTIMIZED;
  }
  if (!program->has_probes) {
    program->plan = qf_probe_plan_whole(&program->arena, &graph, &program->interface);
    return program->descriptor < 0 ? export_to_memory(program, source->module, source->file) : QF_OK;
  }
  MlirModule pieces;
  program->plan = qf_probe_plan_cut(&program->arena, &graph, &program->interface, source, &pieces);
  QfStatus status = export_to_memory(program, pieces, source->file);
  mlirModuleDestroy(pieces);
  return status;
}

QfStatus qf_program_of_file(const QfProgramSource *source, int descriptor, QfProgram **out_program) {
  QfProgram *program = qf_alloc(1, sizeof *program);
  program->name = qf_arena_format(&program->arena, "%s", source->name);
  program->backend = source->backend;
  program->descriptor = descriptor;
  program->has_probes = descriptor < 0 && source->probe_count;
  QfStatus status = prepare(program, source);
  program->footprint = footprint(program, source);
  if (status) qf_program_destroy(program);
  *out_program = status ? NULL : program;
  return qf_status_within(status, "%s", source->name);
}

QfStatus qf_program_create(const QfProgramSource *source, QfProgram **out_program) {
  return qf_program_of_file(source, -1, out_program);
}

void qf_program_destroy(QfProgram *program) {
  if (!program) return;
  qf_output_close(program->output);
  qf_arena_free(&program->arena);
  free(program);
}

const QfInterface *qf_program_interface(const QfProgram *program) { return &program->interface; }
