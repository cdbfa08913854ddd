// The `inspect` command: what a model or a bundle holds, and which rules of the runtime it breaks.
#include "commands/command.h"
#include "commands/inspect_text.h"
#include "commands/model_file.h"
#include "passes/verify/verify.h"
#include "targets/list.h"
#include "tflite/overview.h"

typedef struct {
  const char *model;
  int target;
} Options;

static const QfOption options[] = {
    QF_MODEL_ARGUMENT(Options, model, "model", "MODEL", "The .tflite model or .litertlm bundle"),
    QF_TARGET_OPTION(Options, target),
    {0},
};

static json_t *findings(const QfReport *report, QfDecisionKind kind) {
  json_t *list = json_array();
  QF_EACH (found, &report->decisions) {
    if (found->kind != kind) continue;
    json_array_append_new(
        list, json_pack("{s:o, s:o, s:i, s:i, s:o, s:o}", "op", qf_json_string(found->op), "tensor",
                        qf_json_string(found->tensor), "subgraph", found->subgraph, "index", found->index, "rule",
                        qf_json_string(found->reason), "detail", qf_json_string(found->detail)));
  }
  return list;
}

static QfStatus add_verdict(const QfTarget *target, QfBytes bytes, json_t *overview) {
  MlirModule module;
  QF_TRY(qf_module_open(bytes, &module));
  QfReport report = {0};
  QfStatus status = qf_pass_run(&qf_verify, &(QfJob){.target = target, .report = &report}, module, "%s", "ops-on-cpu");
  qf_module_close(module);
  json_object_set_new(overview, "breaches", findings(&report, QF_BREACH));
  json_object_set_new(overview, "ops_on_cpu", findings(&report, QF_OP_ON_CPU));
  json_object_set_new(
      overview, "target",
      json_pack("{s:s, s:s, s:s?, s:b}", "name", target->name, "title", target->title, "accelerator",
                target->accelerator ? target->accelerator->title : NULL, "runs", !qf_report_count(&report, QF_BREACH)));
  qf_report_free(&report);
  return status;
}

// The caller releases the result, also after an error.
static QfStatus inspect_model(const QfTarget *target, QfBytes bytes, json_t **out_inspection) {
  QfModel model;
  QF_TRY(qf_model_open(bytes, &model));
  *out_inspection = qf_model_overview(&model);
  return add_verdict(target, bytes, *out_inspection);
}

static QfStatus inspect_section(const QfTarget *target, const QfSection *section, json_t *sections) {
  json_t *entry = json_pack("{s:s, s:I, s:o}", "kind", qf_section_kind_name(section->kind), "bytes",
                            (json_int_t)section->bytes.size, "model_type", qf_json_string(section->model_type));
  json_array_append_new(sections, entry);
  if (section->kind != QF_SECTION_MODEL) return QF_OK;
  json_t *model = NULL;
  QfStatus status = inspect_model(target, section->bytes, &model);
  json_object_set_new(entry, "model", model);
  return qf_status_within(status, "section %zu", json_array_size(sections) - 1);
}

static QfStatus inspect_bundle(QfArena *arena, const QfTarget *target, QfBytes bytes, json_t **out_inspection) {
  QfBundle bundle;
  QF_TRY(qf_bundle_read(arena, bytes, &bundle));
  json_t *sections = json_array();
  *out_inspection = json_pack("{s:I, s:o, s:o}", "bytes", (json_int_t)bytes.size, "version",
                              json_sprintf("%u.%u.%u", bundle.version[0], bundle.version[1], bundle.version[2]),
                              "sections", sections);
  QF_EACH (section, &bundle.sections) QF_TRY(inspect_section(target, section, sections));
  return QF_OK;
}

static QfStatus run(QfCommandRun *command) {
  const Options *o = command->options;
  const QfTarget *target = qf_chosen_target(o->target);
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(o->model, &file));
  json_t *inspection = NULL;
  QfStatus status = qf_is_bundle(file.bytes) ? inspect_bundle(&command->arena, target, file.bytes, &inspection)
                                             : inspect_model(target, file.bytes, &inspection);
  qf_mapped_file_close(&file);
  if (status) {
    json_decref(inspection);
    return qf_status_within(status, "%s", o->model);
  }
  command->json = inspection;
  qf_add_inspection(&command->text, o->model, inspection, o->target >= 0);
  return QF_OK;
}

const QfCommand qf_inspect_command = {
    .name = "inspect",
    .summary = "Show what a model holds, and which rules of the runtime it breaks",
    .description =
        "Lists the signatures, ops, types, largest tensors and metadata of any tool's model, and the sections of a "
        "bundle. A breach is a mistake that the target refuses or, more often, turns into wrong numbers without an "
        "error. "
        "For an accelerator, it also lists the ops that are left to the CPU. Breaches do not change the exit status.",
    .options = options,
    .options_size = sizeof(Options),
    .has_json = true,
    .run = run,
};
