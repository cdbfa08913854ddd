// A user's model: a .tflite file, or a .litertlm bundle that holds some.
#include "commands/model_file.h"

#include <string.h>

#include "ir/context.h"
#include "tflite/tflite.h"

static QfTokenizer tokenizer_of(const QfBundle *bundle) {
  const QfSection *section = qf_bundle_find(bundle, QF_SECTION_HF_TOKENIZER);
  if (section) return (QfTokenizer){QF_TOKENIZER_HUGGING_FACE, section->bytes};
  section = qf_bundle_find(bundle, QF_SECTION_SENTENCEPIECE);
  return section ? (QfTokenizer){QF_TOKENIZER_SENTENCEPIECE, section->bytes} : (QfTokenizer){0};
}

static QfStatus open_bundle(QfModelFile *model) {
  QF_TRY(qf_bundle_read(&model->arena, model->file.bytes, &model->bundle));
  const QfSection *main = qf_bundle_find(&model->bundle, QF_SECTION_MODEL);
  if (!main) return qf_error("the bundle holds no model");
  QF_EACH (section, &model->bundle.sections) {
    bool is_language_model = section->model_type && !strcasecmp(section->model_type, "tf_lite_prefill_decode");
    if (section->kind == QF_SECTION_MODEL && is_language_model) main = section;
  }
  model->bytes = main->bytes;
  model->tokenizer = tokenizer_of(&model->bundle);
  return QF_OK;
}

static QfStatus find_model(QfModelFile *model) {
  model->bytes = model->file.bytes;
  model->is_bundle = qf_is_bundle(model->bytes);
  return model->is_bundle ? qf_status_within(open_bundle(model), "%s", model->path) : QF_OK;
}

QfStatus qf_model_file_open_descriptor(int descriptor, const char *name, QfModelFile *out_model) {
  *out_model = (QfModelFile){.path = name};
  QF_TRY(qf_mapped_file_open_descriptor(descriptor, name, &out_model->file));
  return find_model(out_model);
}

QfStatus qf_model_file_open(const char *path, QfModelFile *out_model) {
  *out_model = (QfModelFile){.path = path};
  QF_TRY(qf_mapped_file_open(path, &out_model->file));
  return find_model(out_model);
}

QfFingerprint qf_model_file_fingerprint(const QfModelFile *model) {
  QfFingerprint fingerprint = qf_fingerprint(model->bytes.data, model->bytes.size);
  qf_mapped_file_release(&model->file, model->bytes.data, model->bytes.size);
  return fingerprint;
}

QfStatus qf_model_file_import(QfModelFile *model) {
  return model->module.ptr ? QF_OK : qf_status_within(qf_module_open(model->bytes, &model->module), "%s", model->path);
}

void qf_model_file_close(QfModelFile *model) {
  qf_module_close(model->module);
  qf_mapped_file_close(&model->file);
  qf_arena_free(&model->arena);
  *model = (QfModelFile){0};
}

QfStatus qf_module_open(QfBytes bytes, MlirModule *out_module) {
  MlirContext context = qf_context_create();
  QfStatus status = qf_tflite_import(context, bytes, out_module);
  if (!status) return QF_OK;
  *out_module = (MlirModule){0};
  mlirContextDestroy(context);
  return status;
}

void qf_module_close(MlirModule module) {
  if (!module.ptr) return;
  MlirContext context = mlirModuleGetContext(module);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
}
