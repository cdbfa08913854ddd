// Fuzzes the option string of every pass, and runs the pass with whatever is accepted.
#include <string.h>

#include "ir/context.h"
#include "registry/registry.h"

static const char model[] =
    "func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {"
    "  %w = arith.constant dense<1.0> : tensor<2x2xf32>"
    "  %0 = \"tfl.fully_connected\"(%x, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc(\"dense\")"
    "  %1 = \"tfl.custom\"(%0, %w) {custom_code = \"Mix\"} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>"
    "  return %1 : tensor<2x2xf32>"
    "}";

static void run(const QfPass *pass, const char *options) {
  MlirContext context = qf_context_create();
  MlirModule module = mlirModuleCreateParse(context, qf_ref(model));
  qf_status_free(qf_pass_run(pass, NULL, module, "%s", options));
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  QfArena arena = {0};
  const char *options = qf_arena_copy(&arena, data, size);
  // Options name files; with no slash, they stay in the fuzzer's own folder.
  for (const QfPass *const *pass = qf_passes; *pass && !strchr(options, '/'); pass++) {
    QfStatus status =
        qf_options_parse(&arena, (*pass)->options, qf_arena_alloc(&arena, 1, (*pass)->options_size), options);
    if (!status) run(*pass, options);
    qf_status_free(status);
  }
  qf_arena_free(&arena);
  return 0;
}
