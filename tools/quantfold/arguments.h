// Sets a command's options from its command line.
#ifndef QF_TOOLS_ARGUMENTS_H
#define QF_TOOLS_ARGUMENTS_H

#include "commands/command.h"

typedef struct {
  void *options;  // The command's own struct, in the arena.
  bool json, help;
} Arguments;

// `words` follow the command's name, and end with NULL.
QfStatus arguments_parse(QfArena *arena, const QfCommand *command, char **words, Arguments *out_arguments);

#endif
