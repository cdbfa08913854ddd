// The pages and scripts that are made from the descriptors of commands and passes.
#ifndef QF_TOOLS_REFERENCE_H
#define QF_TOOLS_REFERENCE_H

#include "commands/command.h"

// An option, with its texts as a page shows them.
typedef struct {
  QfOption option;
  const char *form;  // "-o, --output OUT"
  const char *help;  // With the choices and the default.
} Entry;

typedef QF_VEC(Entry) Entries;

// With --json, if the command takes it.
Entries entries_of_command(QfArena *arena, const QfCommand *command);
// In the syntax of a pass pipeline: "name=N".
Entries entries_of_pass(QfArena *arena, const QfOption *options);
// "quantfold import MODEL -o OUT [OPTIONS]"
const char *usage_of(QfArena *arena, const QfCommand *command);
// `text` with `escape` before each of the `special` characters.
const char *escaped(QfArena *arena, const char *text, const char *special, const char *escape);

void add_commands_page(QfArena *arena, QfText *text);
void add_passes_page(QfArena *arena, QfText *text);
void add_targets_page(QfArena *arena, QfText *text);
void add_man_page(QfArena *arena, QfText *text);
void add_bash_completion(QfArena *arena, QfText *text);
void add_zsh_completion(QfArena *arena, QfText *text);

#endif
