// Writes the reference pages, the man page and the completion scripts into a folder, as a step of the build.
#include <stdio.h>

#include "reference.h"
#include "support/output.h"

static const struct {
  const char *name;
  void (*add)(QfArena *arena, QfText *text);
} files[] = {
    {"commands.md", add_commands_page}, {"passes.md", add_passes_page},          {"targets.md", add_targets_page},
    {"quantfold.1", add_man_page},      {"quantfold.bash", add_bash_completion}, {"_quantfold", add_zsh_completion},
};

int main(int argc, char **argv) {
  QfArena arena = {0};
  QfStatus status = argc == 2 ? QF_OK : qf_usage_error("give the folder to write to");
  for (size_t i = 0; i < QF_COUNT(files) && !status; i++) {
    QfText text = {0};
    files[i].add(&arena, &text);
    status = qf_write_file(qf_arena_format(&arena, "%s/%s", argv[1], files[i].name), text.data, text.size);
    qf_text_free(&text);
  }
  int exit_status = status ? (int)status->kind : 0;
  if (status) fprintf(stderr, "error: %s\n", status->message);
  qf_status_free(status);
  qf_arena_free(&arena);
  return exit_status;
}
