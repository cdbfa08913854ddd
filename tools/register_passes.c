// Puts our passes into MLIR's registry, for the driver and the plugin.
#include "ir/bridge.h"
#include "registry/registry.h"

static bool add(const void *descriptor, MlirStringRef options, MlirOpPassManager manager, MlirStringCallback on_error,
                void *user) {
  QfArena arena = {0};
  QfStatus status = qf_pass_add(descriptor, qf_arena_copy(&arena, options.data, options.length), manager);
  bool is_added = !status;
  if (status) on_error(qf_ref(qf_arena_format(&arena, "%s\n", qf_printable(&arena, status->message))), user);
  qf_status_free(status);
  qf_arena_free(&arena);
  return is_added;
}

// MLIR prints the description after the pass's flag, so the options follow in it, a line each.
static const char *help_of(QfArena *arena, const QfPass *pass) {
  QfText help = {0};
  qf_text_add(&help, "%s", pass->summary);
  QfOptionList options = qf_options_flatten(arena, pass->options);
  QF_EACH (option, &options) {
    qf_text_add(&help, "\n        --%s%s", option->name, option->kind == QF_OPTION_BOOL ? "" : "=");
    qf_option_add_metavar(&help, option);
    qf_text_add(&help, " - ");
    qf_option_add_help(&help, option);
  }
  return qf_text_move_to(&help, arena);
}

void qf_register_passes(void) {
  QfArena arena = {0};
  for (const QfPass *const *pass = qf_passes; *pass; pass++)
    qf_bridge_register_pass((*pass)->name, help_of(&arena, *pass), add, *pass);
  qf_arena_free(&arena);
}
