// The frame of a command: one descriptor, from which come its flags, help, reference page and binding.
#ifndef QF_COMMANDS_COMMAND_H
#define QF_COMMANDS_COMMAND_H

#include "support/console.h"
#include "support/json.h"
#include "support/options.h"

// One run of a command. The frame owns all of it.
typedef struct {
  const void *options;  // The command's own struct.
  const QfConsole *console;
  const struct QfMetric *metric;  // The caller's own, for a command that scores; may be NULL.
  bool wants_json;                // If not, the command need not make it.
  QfArena arena;
  // The result, in both forms; the caller picks one. It is shown also after an error, such as a missed budget. Escape
  // users' names in the text with `qf_printable`.
  QfText text;
  json_t *json;
} QfCommandRun;

typedef struct {
  const char *name;
  const char *summary;      // One line.
  const char *description;  // For --help and the reference page; may be NULL.
  // The frame checks the flags QF_REQUIRED and QF_WRITES_FILE before it calls `run`.
  const QfOption *options;
  size_t options_size;
  bool has_json;  // It sets `json`, so the command line takes --json.
  bool takes_metric;
  QfStatus (*run)(QfCommandRun *run);
} QfCommand;

#define QF_MODEL_ARGUMENT(Type, field, name, metavar_, help)             \
  QF_STRING_OPTION(Type, field, name, NULL, help, .metavar = (metavar_), \
                   .flags = QF_POSITIONAL | QF_REQUIRED | QF_READS_FILE)
#define QF_OUTPUT_OPTION(Type, field, metavar_, help)                                       \
  QF_STRING_OPTION(Type, field, "output", NULL, help, .metavar = (metavar_), .letter = 'o', \
                   .flags = QF_REQUIRED | QF_WRITES_FILE)
// For `qf_threads_create`.
#define QF_THREADS_OPTION(Type, field) \
  QF_INT_OPTION(Type, field, "threads", 0, "Threads to use (default: one for each CPU)", .min = 1, .max = 1024)

// Ends with NULL. The build makes it from the descriptors in lib/api.
extern const QfCommand *const qf_commands[];
// NULL if there is none.
const QfCommand *qf_command_find(const char *name);

// The command's struct of options, with its defaults, in the arena.
void *qf_command_options(QfArena *arena, const QfCommand *command);
// Checks `run->options` against their flags, and runs the command.
QfStatus qf_command_run(const QfCommand *command, QfCommandRun *run);
void qf_command_run_free(QfCommandRun *run);
// How messages name an option: "MODEL" or "--min-elements".
const char *qf_option_label(QfArena *arena, const QfOption *option);

#endif
