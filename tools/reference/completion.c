// Completion scripts for bash and zsh.
#include "reference.h"

static const char *choices_of(QfArena *arena, const QfOption *option) {
  QfText words = {0};
  for (const char *const *choice = option->choices; choice && *choice; choice++)
    qf_text_add(&words, "%s%s", words.size ? " " : "", *choice);
  return qf_text_move_to(&words, arena);
}

static void add_bash_command(QfArena *arena, QfText *text, const QfCommand *command) {
  Entries entries = entries_of_command(arena, command);
  QF_EACH (entry, &entries) {
    if (entry->option.choices)
      qf_text_add(text, "    %s:--%s:*) words='%s' ;;\n", command->name, entry->option.name,
                  choices_of(arena, &entry->option));
  }
  qf_text_add(text, "    %s:*:-*) words='--help", command->name);
  QF_EACH (entry, &entries) {
    if (!(entry->option.flags & QF_POSITIONAL)) qf_text_add(text, " --%s", entry->option.name);
  }
  qf_text_add(text, "' ;;\n");
}

void add_bash_completion(QfArena *arena, QfText *text) {
  qf_text_add(text,
              "# bash completion for quantfold. Where it has no words to offer, bash offers files.\n"
              "_quantfold() {\n"
              "  local command=${COMP_WORDS[1]} current=$2 previous=$3 words=\n"
              "  ((COMP_CWORD > 1)) || command=\n"
              "  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
              "  case $command:$previous:$current in\n"
              "    :*) words='--help --version");
  for (const QfCommand *const *command = qf_commands; *command; command++) qf_text_add(text, " %s", (*command)->name);
  qf_text_add(text, "' ;;\n");
  for (const QfCommand *const *command = qf_commands; *command; command++) add_bash_command(arena, text, *command);
  qf_text_add(text,
              "  esac\n"
              "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
              "}\n"
              "complete -o default -F _quantfold quantfold\n");
}

// For use between double quotes.
static const char *zsh_description(QfArena *arena, const char *text) {
  return escaped(arena, escaped(arena, text, "[]:\\", "\\"), "\"`$\\", "\\");
}

static void add_zsh_option(QfArena *arena, QfText *text, const QfOption *option) {
  const char *repeat = option->kind == QF_OPTION_LIST ? "*" : "", *help = zsh_description(arena, option->help);
  const char *action = option->flags & (QF_READS_FILE | QF_WRITES_FILE) ? "_files" : " ";
  if (option->choices) action = qf_arena_format(arena, "(%s)", choices_of(arena, option));
  if (option->flags & QF_POSITIONAL) {
    qf_text_add(text, " \\\n    \"%s:%s:%s\"", repeat, help, action);
  } else if (option->kind == QF_OPTION_BOOL) {
    qf_text_add(text, " \\\n    \"--%s[%s]\"", option->name, help);
  } else {
    qf_text_add(text, " \\\n    \"%s--%s=[%s]:%s:%s\"", repeat, option->name, help, option->name, action);
    if (option->letter) qf_text_add(text, " \"-%c[%s]:%s:%s\"", option->letter, help, option->name, action);
  }
}

void add_zsh_completion(QfArena *arena, QfText *text) {
  qf_text_add(text, "#compdef quantfold\nif ((CURRENT == 2)); then\n  _values command");
  for (const QfCommand *const *command = qf_commands; *command; command++)
    qf_text_add(text, " \\\n    \"%s[%s]\"", (*command)->name, zsh_description(arena, (*command)->summary));
  qf_text_add(text, "\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n");
  for (const QfCommand *const *command = qf_commands; *command; command++) {
    qf_text_add(text, "  %s) _arguments --help", (*command)->name);
    Entries entries = entries_of_command(arena, *command);
    QF_EACH (entry, &entries) add_zsh_option(arena, text, &entry->option);
    qf_text_add(text, " ;;\n");
  }
  qf_text_add(text, "esac\n");
}
