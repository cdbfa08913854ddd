// --help, from the commands' descriptors.
#include "help.h"

#include <string.h>

enum { LINE_WIDTH = 100, HELP_COLUMN = 30 };

static size_t column_of(const QfText *text) {
  const char *newline = strrchr(qf_text_string(text), '\n');
  return newline ? strlen(newline + 1) : text->size;
}

// Continues the current line at `indent`, or the next line if it is past that, and breaks lines between words.
static void add_wrapped(QfText *text, const char *words, size_t indent) {
  if (indent && column_of(text) + 2 > indent) qf_text_add(text, "\n");
  for (words += strspn(words, " "); *words; words += strspn(words, " ")) {
    size_t size = strcspn(words, " \n");
    if (!size || (column_of(text) > indent && column_of(text) + 1 + size > LINE_WIDTH)) qf_text_add(text, "\n");
    size_t column = column_of(text);
    if (size) qf_text_add(text, "%*s%.*s", (int)(column > indent ? 1 : indent - column), "", (int)size, words);
    words += size ? size : 1;
  }
  qf_text_add(text, "\n");
}

static void add_form(QfText *text, const QfOption *option, bool both_names) {
  if (!(option->flags & QF_POSITIONAL)) {
    if (option->letter) qf_text_add(text, "-%c%s", option->letter, both_names ? ", " : "");
    if (!option->letter || both_names) qf_text_add(text, "--%s", option->name);
    if (option->kind != QF_OPTION_BOOL) qf_text_add(text, " ");
  }
  qf_option_add_metavar(text, option);
  if (option->kind == QF_OPTION_LIST) qf_text_add(text, "...");
}

void help_add_overview(QfText *text) {
  qf_text_add(text,
              "usage: quantfold COMMAND [ARGUMENTS]\n\nPost-training quantization of .tflite models.\n\ncommands:\n");
  for (const QfCommand *const *command = qf_commands; *command; command++) {
    qf_text_add(text, "  %s", (*command)->name);
    add_wrapped(text, (*command)->summary, 16);
  }
  qf_text_add(text,
              "\n`quantfold COMMAND --help` lists a command's options, and `quantfold --version` the versions.\n");
}

void help_add_program(QfText *text, const char *program, const QfCommand *command) {
  QfArena arena = {0};
  QfOptionList options = qf_options_flatten(&arena, command->options);
  qf_text_add(text, "usage: %s", program);
  QF_EACH (option, &options) {
    if (!(option->flags & (QF_POSITIONAL | QF_REQUIRED))) continue;
    qf_text_add(text, " ");
    add_form(text, option, false);
  }
  qf_text_add(text, " [OPTIONS]\n\n%s.\n", command->summary);
  if (command->description) add_wrapped(text, qf_arena_format(&arena, "\n%s", command->description), 0);
  qf_text_add(text, "\narguments:\n");
  if (command->has_json) QF_PUSH(&arena, &options, (QfOption){.name = "json", .help = "Print the result as JSON"});
  QF_EACH (option, &options) {
    QfText help = {0};
    qf_text_add(text, "  ");
    add_form(text, option, true);
    qf_option_add_help(&help, option);
    add_wrapped(text, qf_text_move_to(&help, &arena), HELP_COLUMN);
  }
  qf_arena_free(&arena);
}

void help_add_command(QfText *text, const QfCommand *command) {
  QfArena arena = {0};
  help_add_program(text, qf_arena_format(&arena, "quantfold %s", command->name), command);
  qf_arena_free(&arena);
}
