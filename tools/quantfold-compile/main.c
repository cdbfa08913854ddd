// The `quantfold-compile` command.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "../quantfold/arguments.h"
#include "../quantfold/help.h"
#include "../quantfold/terminal.h"
#include "compile.h"
#include "support/version.h"

static QfStatus dispatch(char **words, QfCommandRun *run) {
  if (words[0] && !strcmp(words[0], "--version")) {
    qf_text_add(&run->text, "quantfold-compile " QF_VERSION_TEXT "\n");
    return QF_OK;
  }
  Arguments arguments;
  QF_TRY(arguments_parse(&run->arena, &compile_command, words, &arguments));
  run->options = arguments.options;
  if (!arguments.help) return qf_command_run(&compile_command, run);
  help_add_program(&run->text, compile_command.name, &compile_command);
  return QF_OK;
}

int main(int argc, char **argv) {
  signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a failed write like any other.
  Terminal terminal;
  QfConsole console = terminal_open(&terminal);
  QfCommandRun run = {.console = &console};
  int exit_status = terminal_finish(&terminal, dispatch(argv + (argc > 0), &run), &run.text);
  if (exit_status == QF_ERROR_USAGE) fputs("Try `quantfold-compile --help`.\n", stderr);
  qf_command_run_free(&run);
  return exit_status;
}
