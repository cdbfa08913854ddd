// The life of the worker's process, and what to tell the user when it dies.
#include "runtime/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/worker.h"

#define LITERT_REQUIREMENT "ai-edge-litert==" QF_LITERT_VERSION

static const char script[] = {
#include "worker.py.inc"
    0};

// Before any import: Ctrl-C ends the child at once, nothing is imported from the current folder, NumPy starts no
// threads, and no garbage collection slows the start.
static const char prelude[] =
    "import sys; sys.path[:] = filter(None, sys.path)\n"
    "import gc, os, signal; gc.disable()\n"
    "if signal.getsignal(signal.SIGINT) != signal.SIG_IGN: signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
    "os.environ['OPENBLAS_NUM_THREADS'] = '1'\n"
    "exec(compile(sys.argv.pop(), 'quantfold worker', 'exec'))";

// Ours, with a request for huge pages, on which LiteRT runs faster. A setting of the user's comes later, and wins. The
// caller frees the array.
static char **child_environment(void) {
  size_t count = 0;
  while (environ && environ[count]) count++;
  char **variables = (char **)qf_alloc(count + 2, sizeof(char *));
  variables[0] = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1";
  for (size_t i = 0; i < count; i++) variables[i + 1] = environ[i];
  return variables;
}

// Returns an error number.
static int spawn(QfChild *child, int socket, int memory) {
  const int sources[] = {child->log, child->log, socket, memory};  // Of descriptors 1 to 4.
  int spare = QF_MAX(QF_MAX(child->log, socket), QF_MAX(memory, (int)QF_COUNT(sources))) + 1;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // In two steps, since a source may itself be one of the targets.
  for (int i = 0; i < (int)QF_COUNT(sources); i++) posix_spawn_file_actions_adddup2(&actions, sources[i], spare + i);
  for (int i = 0; i < (int)QF_COUNT(sources); i++) posix_spawn_file_actions_adddup2(&actions, spare + i, 1 + i);
  posix_spawn_file_actions_addclosefrom_np(&actions, 1 + (int)QF_COUNT(sources));
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  char *const arguments[] = {child->python, "-c", (char *)prelude, (char *)script, NULL};
  pid_t pid;
  char **variables = child_environment();
  int error = posix_spawnp(&pid, child->python, &actions, NULL, arguments, variables);
  free((void *)variables);
  posix_spawn_file_actions_destroy(&actions);
  child->pid = error ? 0 : pid;
  return error;
}

QfStatus qf_child_start(const char *python, int socket, int memory, QfChild *out_child) {
  *out_child = (QfChild){.python = strcpy(qf_alloc(strlen(python) + 1, 1), python)};
  out_child->log = memfd_create("quantfold-log", MFD_CLOEXEC);
  if (out_child->log < 0) return qf_errno_error("cannot start LiteRT");
  int error = spawn(out_child, socket, memory);
  if (!error) return QF_OK;
  return qf_error("cannot start %s (%s); running a model needs a Python with 'pip install " LITERT_REQUIREMENT
                  "', which --python can name",
                  python, strerror(error));
}

// Returns the wait status. A child that has begun to exit keeps its own.
static int end(QfChild *child) {
  int status = 0;
  if (!child->pid) return status;
  kill(child->pid, SIGKILL);
  while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR) continue;
  child->pid = 0;
  return status;
}

// The last line that the child printed, unless it is one of LiteRT's notes.
static const char *last_words(const QfChild *child, char *buffer, off_t capacity) {
  off_t size = lseek(child->log, 0, SEEK_END), start = QF_MAX(size - (capacity - 1), 0);
  ssize_t length = pread(child->log, buffer, (size_t)(capacity - 1), start);
  length = QF_MAX(length, 0);
  while (length && buffer[length - 1] == '\n') length--;
  buffer[length] = 0;
  const char *newline = strrchr(buffer, '\n'), *line = newline ? newline + 1 : buffer;
  return strncmp(line, "INFO:", strlen("INFO:")) ? line : "";
}

QfStatus qf_child_death(QfChild *child) {
  int status = end(child), signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  char buffer[1024];
  const char *words = last_words(child, buffer, sizeof buffer), *colon = *words ? ": " : "";
  if (signal == SIGINT) return qf_interrupted_error();
  if (strstr(words, "ModuleNotFoundError") || strstr(words, "ImportError")) {
    return qf_error(
        "running a model needs LiteRT, which %s lacks (%s); install it with '%s -m pip install " LITERT_REQUIREMENT
        "', or name another Python with --python",
        child->python, words, child->python);
  }
  if (signal == SIGKILL && !*words)
    return qf_error("LiteRT's process (%s) was killed, perhaps for lack of memory", child->python);
  if (signal && signal != SIGKILL) return qf_error("LiteRT crashed (%s)%s%s", strsignal(signal), colon, words);
  return qf_error("LiteRT's process ended early%s%s; %s must be a Python with 'pip install " LITERT_REQUIREMENT "'",
                  colon, words, child->python);
}

void qf_child_stop(QfChild *child) {
  end(child);
  if (child->python && child->log >= 0) close(child->log);
  free(child->python);
  *child = (QfChild){0};
}
