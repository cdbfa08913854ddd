// Puts a written model in place, as it is or as source code.
#include "commands/model_output.h"

#include "board/c_array.h"
#include "commands/model_file.h"

QfStatus qf_model_output_open(const char *path, QfModelOutput *out_output) {
  *out_output = (QfModelOutput){.path = path};
  QfArena arena = {0};
  const char *header = qf_header_path(&arena, path);
  QfStatus status = qf_output_open(path, header ? &out_output->source : &out_output->model);
  if (header && !status) status = qf_output_open(header, &out_output->header);
  if (header && !status) status = qf_output_open_memory(&out_output->model);
  qf_arena_free(&arena);
  return status;
}

static QfStatus describe(QfModelOutput *output, QfModelFile *written, bool is_for_micro, QfBoardFacts *facts) {
  QfModel model;
  QF_TRY(qf_model_open(written->bytes, &model));
  if (is_for_micro) facts->arena = qf_micro_arena(&model);
  if (!output->source) return QF_OK;
  QF_TRY(qf_model_file_import(written));
  QfCArray array = {output->path, &model, written->module, facts->arena};
  QF_TRY(qf_c_array_write_source(&array, output->source));
  return qf_c_array_write_header(&array, output->header);
}

QfStatus qf_model_output_commit(QfModelOutput *output, const QfTarget *target, QfArena *arena,
                                QfBoardFacts *out_facts) {
  *out_facts = (QfBoardFacts){.header = qf_header_path(arena, output->path)};
  bool is_for_micro = target->runtime == QF_RUNTIME_MICRO;
  if (is_for_micro || output->source) {
    QfModelFile written;
    QfStatus status = qf_model_file_open_descriptor(qf_output_descriptor(output->model), output->path, &written);
    if (!status) status = describe(output, &written, is_for_micro, out_facts);
    qf_model_file_close(&written);
    QF_TRY(status);
  }
  if (!output->source) return qf_output_commit(output->model);
  QF_TRY(qf_output_commit(output->source));
  return qf_output_commit(output->header);
}

void qf_model_output_close(QfModelOutput *output) {
  qf_output_close(output->model);
  qf_output_close(output->source);
  qf_output_close(output->header);
  *output = (QfModelOutput){0};
}
