// Fuzzes every pass, the whole pipeline and export with valid MLIR whose `tfl` ops are malformed. Each must give a
// diagnostic or valid IR.
#include <stdio.h>

#include "commands/pipeline.h"
#include "ir/context.h"
#include "ir/tensors.h"
#include "ir_mutator.h"
#include "recipe/recipe.h"
#include "registry/registry.h"
#include "stats/stats.h"
#include "targets/list.h"
#include "tflite/tflite.h"

// A splat can stand for any number of elements, and work in proportion to them is no fault.
enum { MAX_CONSTANT_ELEMENTS = 1 << 16, MAX_CHANNELS = 256 };

static MlirLogicalResult ignore(MlirDiagnostic diagnostic, void *user) {
  (void)diagnostic, (void)user;
  return mlirLogicalResultSuccess();
}

// The caller destroys the context; the module is null unless the text is valid.
static MlirModule parse(const uint8_t *data, size_t size, MlirContext *out_context) {
  QfArena arena = {0};
  *out_context = qf_context_create();
  mlirContextAttachDiagnosticHandler(*out_context, ignore, NULL, NULL);
  MlirModule module = mlirModuleCreateParse(*out_context, qf_ref(qf_arena_copy(&arena, data, size)));
  qf_arena_free(&arena);
  return module;
}

static bool is_valid(MlirModule module) { return mlirOperationVerify(mlirModuleGetOperation(module)); }

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  Mutator m = {.state = seed};
  MlirModule module = parse(data, size, &m.context);
  if (module.ptr) {
    QfArena arena = {0};
    QfText text = {0};
    m.ops = qf_ops_within(&arena, mlirModuleGetOperation(module));
    mutate(&m);
    if (is_valid(module)) mlirOperationPrint(mlirModuleGetOperation(module), qf_append_to_text, &text);
    if (text.size && text.size <= max_size) memcpy(data, text.data, size = text.size);
    qf_text_free(&text);
    qf_arena_free(&arena);
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(m.context);
  return size;
}

static void measure(QfStats *stats, MlirValue value, int32_t subgraph, int32_t index) {
  if (!qf_is_f32(value)) return;
  qf_tensor_set_name(value, "", index);
  QfTensorType type = qf_type_of(value);
  int64_t last = type.rank > 0 ? type.shape[type.rank - 1] : 1;
  size_t channels = last > 0 && last <= MAX_CHANNELS ? (size_t)last : 1;
  float values[2 * MAX_CHANNELS];
  for (size_t i = 0; i < 2 * channels; i++) values[i] = (float)((i * 37 + (size_t)index) % 23) - 7;
  qf_accumulator_add(qf_stats_accumulator(stats, (QfTensorKey){subgraph, index, QF_PART_TENSOR}), values, 2 * channels,
                     channels);
}

// Makes up statistics for every float tensor. NULL if a constant is too large.
static QfStats *make_stats(QfArena *arena, MlirModule module) {
  QfStats *stats = qf_stats_create((QfFingerprint){{0}});
  QfOps functions = qf_functions(arena, mlirModuleGetOperation(module));
  for (int32_t subgraph = 0, index = 0; subgraph < (int32_t)functions.count; subgraph++) {
    MlirBlock body = qf_op_block(functions.items[subgraph], 0);
    for (intptr_t i = 0; body.ptr && i < mlirBlockGetNumArguments(body); i++)
      measure(stats, mlirBlockGetArgument(body, i), subgraph, index++);
    QfOps ops = qf_ops_within(arena, functions.items[subgraph]);
    QF_EACH (op, &ops) {
      if (!qf_is_constant_op(*op)) {
        measure(stats, qf_result(*op, 0), subgraph, index++);
      } else if (qf_type_of(qf_result(*op, 0)).count > MAX_CONSTANT_ELEMENTS) {
        qf_stats_destroy(stats);
        return NULL;
      }
    }
  }
  return stats;
}

static MlirModule copy_of(MlirModule module) {
  return mlirModuleFromOperation(mlirOperationClone(mlirModuleGetOperation(module)));
}

// Takes over the status and the module.
static void finish(const char *name, QfStatus status, MlirModule module) {
  if (!status && !is_valid(module)) {
    fprintf(stderr, "%s made invalid IR\n", name);
    abort();
  }
  qf_status_free(status);
  mlirModuleDestroy(module);
}

static void run_pipeline(MlirModule original, QfStats *stats, QfSchemeId scheme, const QfTarget *target) {
  QfArena arena = {0};
  QfRecipe recipe = {.fallback = {scheme, .block_size = QF_DEFAULT_BLOCK_SIZE}};
  QfReport report = {0};
  QfStaticOptions statics = {0};
  qf_options_init(&arena, qf_static_options, &statics);
  QfPipeline pipeline = {
      {.recipe = &recipe, .target = target, .stats = stats, .report = &report}, "model", .statics = &statics};
  MlirModule module = copy_of(original);
  QfOutput *output = NULL;
  QfStatus status = qf_pipeline_transform(&pipeline, module);
  if (!status) status = qf_output_open_memory(&output);
  if (!status) qf_status_free(qf_tflite_export(module, output, (QfExportOptions){0}));
  finish(qf_scheme_names[scheme], status, module);
  qf_output_close(output);
  qf_report_free(&report);
  qf_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  QfArena arena = {0};
  MlirContext context;
  MlirModule module = parse(data, size, &context);
  QfStats *stats = module.ptr ? make_stats(&arena, module) : NULL;
  size_t targets = 1;
  while (qf_targets[targets]) targets++;
  const QfTarget *target = qf_targets[size / 2 / QF_SCHEME_FLOAT % targets];
  for (const QfPass *const *pass = qf_passes; stats && *pass; pass++) {
    MlirModule copy = copy_of(module);
    QfRecipe recipe = {.fallback.scheme = size % 2 ? QF_SCHEME_DYNAMIC_INT8 : QF_SCHEME_INT8};
    QfStats *overlay = qf_stats_overlay(stats);
    finish((*pass)->name,
           qf_pass_run(*pass, &(QfJob){.recipe = &recipe, .target = target, .stats = overlay}, copy, "%s", ""), copy);
    qf_stats_destroy(overlay);
  }
  if (stats) run_pipeline(module, stats, (QfSchemeId)(size / 2 % QF_SCHEME_FLOAT), target);
  qf_stats_destroy(stats);
  if (module.ptr) mlirModuleDestroy(module);
  mlirContextDestroy(context);
  qf_arena_free(&arena);
  return stats ? 0 : -1;
}
