// --help, from the commands' descriptors.
#ifndef QF_TOOLS_HELP_H
#define QF_TOOLS_HELP_H

#include "commands/command.h"

void help_add_overview(QfText *text);
void help_add_command(QfText *text, const QfCommand *command);
// `program` is the words that start the command.
void help_add_program(QfText *text, const char *program, const QfCommand *command);

#endif
