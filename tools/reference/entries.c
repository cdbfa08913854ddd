// The texts that all pages share.
#include <string.h>

#include "../quantfold/help.h"
#include "reference.h"

static Entry entry_of(QfArena *arena, const QfOption *option, const char *name, const char *separator) {
  QfText form = {0}, help = {0};
  qf_text_add(&form, "%s%s", name, option->kind == QF_OPTION_BOOL ? "" : separator);
  qf_option_add_metavar(&form, option);
  if (option->kind == QF_OPTION_LIST) qf_text_add(&form, "...");
  qf_option_add_help(&help, option);
  return (Entry){*option, qf_text_move_to(&form, arena), qf_text_move_to(&help, arena)};
}

Entries entries_of_command(QfArena *arena, const QfCommand *command) {
  QfOptionList options = qf_options_flatten(arena, command->options);
  if (command->has_json) QF_PUSH(arena, &options, (QfOption){.name = "json", .help = "Print the result as JSON"});
  Entries entries = {0};
  QF_EACH (option, &options) {
    const char *name = qf_option_label(arena, option);
    if (option->letter) name = qf_arena_format(arena, "%s, --%s", name, option->name);
    bool is_flag = !(option->flags & QF_POSITIONAL);
    QF_PUSH(arena, &entries, entry_of(arena, option, is_flag ? name : "", is_flag ? " " : ""));
  }
  return entries;
}

Entries entries_of_pass(QfArena *arena, const QfOption *options) {
  QfOptionList list = qf_options_flatten(arena, options);
  Entries entries = {0};
  QF_EACH (option, &list) QF_PUSH(arena, &entries, entry_of(arena, option, option->name, "="));
  return entries;
}

const char *usage_of(QfArena *arena, const QfCommand *command) {
  QfText help = {0};
  help_add_command(&help, command);
  const char *usage = qf_text_move_to(&help, arena) + strlen("usage: ");
  return qf_arena_copy(arena, usage, strcspn(usage, "\n"));
}

const char *escaped(QfArena *arena, const char *text, const char *special, const char *escape) {
  QfText result = {0};
  for (; *text; text++) qf_text_add(&result, "%s%c", strchr(special, *text) ? escape : "", *text);
  return qf_text_move_to(&result, arena);
}
