// The `quantfold` command.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "help.h"
#include "support/streams.h"
#include "support/version.h"
#include "terminal.h"

static QfStatus run_command(const QfCommand *command, char **words, QfCommandRun *run) {
  Arguments arguments;
  QF_TRY(arguments_parse(&run->arena, command, words, &arguments));
  if (arguments.help) {
    help_add_command(&run->text, command);
    return QF_OK;
  }
  run->options = arguments.options;
  run->wants_json = arguments.json;
  QfStatus status = qf_command_run(command, run);
  if (arguments.json) qf_text_free(&run->text);
  if (arguments.json && run->json) qf_json_add_report(&run->text, run->json);
  return status;
}

static QfStatus dispatch(char **words, QfCommandRun *run) {
  if (!words[0]) return qf_usage_error("give a command");
  const QfCommand *command = qf_command_find(words[0]);
  if (command) return run_command(command, words + 1, run);
  if (!strcmp(words[0], "--version")) {
    qf_text_add(&run->text, "quantfold " QF_VERSION_TEXT "\n");
  } else if (!strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help")) {
    command = words[1] ? qf_command_find(words[1]) : NULL;
    command ? help_add_command(&run->text, command) : help_add_overview(&run->text);
  } else {
    return qf_usage_error("there is no command '%s'", words[0]);
  }
  return QF_OK;
}

int main(int argc, char **argv) {
  qf_reserve_standard_streams();
  signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a failed write like any other.
  Terminal terminal;
  QfConsole console = terminal_open(&terminal);
  QfCommandRun run = {.console = &console};
  int exit_status = terminal_finish(&terminal, dispatch(argv + (argc > 0), &run), &run.text);
  if (exit_status == QF_ERROR_USAGE) {
    bool in_command = argc > 1 && qf_command_find(argv[1]);
    fprintf(stderr, "Try `quantfold %s%s--help`.\n", in_command ? argv[1] : "", in_command ? " " : "");
  }
  qf_command_run_free(&run);
  return exit_status;
}
