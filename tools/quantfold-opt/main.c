// `mlir-opt` with our passes.
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "ir/bridge.h"
#include "support/output.h"
#include "support/text.h"
#include "support/version.h"

static QfStatus write_whole(const char *input, const char *path, QfBridgeWork *run, void *work, int *out_exit_status) {
  if (qf_same_file(input, path))
    return qf_error("%s: is also the input, which would be lost; give -o another path", path);
  QfOutput *output;
  QF_TRY(qf_output_open(path, &output));
  char name[40];
  snprintf(name, sizeof name, "/proc/self/fd/%d", qf_output_descriptor(output));
  *out_exit_status = run(work, name);
  QfStatus status = *out_exit_status ? QF_OK : qf_output_commit(output);
  qf_output_close(output);
  return status;
}

// MLIR empties its output file at the start, and removes it after an error. So it gets a temporary one.
static int drive(const char *input, const char *path, QfBridgeWork *run, void *work) {
  struct stat info;
  bool is_stream = !strcmp(path, "-") || (!stat(path, &info) && !S_ISREG(info.st_mode));
  if (is_stream || stat("/proc/self/fd", &info)) return run(work, path);
  int exit_status = 0;
  QfStatus status = write_whole(input, path, run, work, &exit_status);
  if (!status) return exit_status;
  QfArena arena = {0};
  fprintf(stderr, "error: %s\n", qf_printable(&arena, status->message));
  qf_arena_free(&arena);
  qf_status_free(status);
  return 1;
}

int main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], "--version")) return puts("quantfold-opt " QF_VERSION_TEXT) < 0;
  qf_register_passes();
  return qf_bridge_opt_main(argc, argv, drive);
}
