// Fuzzes models and bundles: whatever is accepted must become valid IR, export, read back the same, and quantize.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board/micro_arena.h"
#include "commands/model_file.h"
#include "commands/pipeline.h"
#include "ir/factors.h"
#include "recipe/recipe.h"
#include "tflite/overview.h"
#include "tflite/tflite.h"

static void expect(QfStatus status) {
  if (!status) return;
  fprintf(stderr, "unexpected error: %s\n", status->message);
  abort();
}

static QfMappedFile map_and_close(QfOutput *output) {
  QfMappedFile file;
  expect(qf_mapped_file_open_descriptor(qf_output_descriptor(output), "output", &file));
  qf_output_close(output);
  return file;
}

static void read_factors(MlirModule module) {
  QfArena arena = {0};
  QfFactorList list = qf_factors_read(&arena, mlirModuleGetOperation(module));
  QF_EACH (item, &list) {
    if (!(item->factors[item->count - 1] > 0)) abort();
  }
  qf_arena_free(&arena);
}

// Empty if compiled code keeps the model from being written.
static QfMappedFile round_trip(QfBytes bytes) {
  MlirModule module;
  QfOutput *output;
  expect(qf_module_open(bytes, &module));
  if (!mlirOperationVerify(mlirModuleGetOperation(module))) abort();
  read_factors(module);
  expect(qf_output_open_memory(&output));
  QfStatus status = qf_tflite_export(module, output, (QfExportOptions){0});
  qf_module_close(module);
  if (!status) return map_and_close(output);
  if (!strstr(status->message, "compiled code")) expect(status);
  qf_status_free(status);
  qf_output_close(output);
  return (QfMappedFile){0};
}

// The size of the file is the one thing that a round trip may change.
static json_t *overview_of(const QfModel *model) {
  json_t *overview = qf_model_overview(model);
  json_object_del(overview, "bytes");
  json_object_del(overview, "appended_bytes");
  return overview;
}

static void check_round_trip(const QfModel *model) {
  QfMappedFile file = round_trip(model->bytes);
  if (!file.bytes.size) return;
  QfModel copy;
  expect(qf_model_open(file.bytes, &copy));
  json_t *before = overview_of(model), *after = overview_of(&copy);
  if (!json_equal(before, after)) abort();
  json_decref(before);
  json_decref(after);
  qf_mapped_file_close(&file);
}

static QfStatus quantize(QfBytes bytes, QfOutput *output, uint64_t base) {
  static const QfSchemeId schemes[] = {QF_SCHEME_DYNAMIC_INT8, QF_SCHEME_WEIGHT_INT8, QF_SCHEME_FLOAT16,
                                       QF_SCHEME_DYNAMIC_INT4};
  QfRecipe recipe = {.fallback = qf_default_choice(schemes[bytes.size / 16 % QF_COUNT(schemes)])};
  recipe.fallback.min_elements = 0;
  QfReport report = {0};
  QfStatus status = qf_pipeline_run(&(QfPipeline){.job = {.recipe = &recipe, .report = &report}, .name = "model"},
                                    bytes, output, base);
  qf_report_free(&report);
  qf_recipe_free(&recipe);
  return status;
}

static QfStatus try_model(QfBytes bytes, QfOutput *output, uint64_t base) {
  QfModel model;
  QF_TRY(qf_model_open(bytes, &model));
  check_round_trip(&model);
  if (!qf_micro_arena(&model).bytes) abort();
  return quantize(bytes, output, base);
}

static QfStatus try_section(void *context, const QfSection *section, QfOutput *output, uint64_t base) {
  (void)context;
  return try_model(section->bytes, output, base);
}

static QfStatus try_bundle(QfArena *arena, QfBytes bytes, QfOutput *output) {
  QfBundle bundle;
  QF_TRY(qf_bundle_read(arena, bytes, &bundle));
  return qf_bundle_rewrite(&bundle, NULL, try_section, NULL, output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  QfBytes bytes = {data, size};
  QfArena arena = {0};
  QfOutput *output;
  expect(qf_output_open_memory(&output));
  qf_status_free(qf_is_bundle(bytes) ? try_bundle(&arena, bytes, output) : try_model(bytes, output, 0));
  qf_output_close(output);
  qf_arena_free(&arena);
  return 0;
}
