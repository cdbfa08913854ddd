// The man page, quantfold(1).
#include <string.h>

#include "reference.h"

// `\&` keeps a line that starts with a dot from being a request.
static void add_lines(QfArena *arena, QfText *text, const char *lines) {
  for (lines = escaped(arena, lines, "\\-", "\\"); *lines; lines += strspn(lines, "\n")) {
    size_t size = strcspn(lines, "\n");
    qf_text_add(text, "\\&%.*s\n%s", (int)size, lines, lines[size] ? ".PP\n" : "");
    lines += size;
  }
}

static void add_command(QfArena *arena, QfText *text, const QfCommand *command) {
  qf_text_add(text, ".SS %s\n", escaped(arena, usage_of(arena, command), "-", "\\"));
  add_lines(arena, text,
            qf_arena_format(arena, "%s. %s", command->summary, command->description ? command->description : ""));
  Entries entries = entries_of_command(arena, command);
  QF_EACH (entry, &entries) {
    qf_text_add(text, ".TP\n.B %s\n", escaped(arena, entry->form, "-", "\\"));
    add_lines(arena, text, entry->help);
  }
}

void add_man_page(QfArena *arena, QfText *text) {
  qf_text_add(text,
              ".TH QUANTFOLD 1 \"\" \"quantfold %s\"\n.ad l\n.nh\n"
              ".SH NAME\nquantfold \\- post-training quantization of .tflite models\n"
              ".SH SYNOPSIS\n.B quantfold\n.I COMMAND\n.RI [ ARGUMENTS ]\n.br\n.B quantfold \\-\\-version\n"
              ".SH DESCRIPTION\nResults go to standard output; warnings, errors and progress go to standard error.\n"
              "An option that ends in ... may be repeated.\n"
              ".SH COMMANDS\n",
              QF_VERSION);
  for (const QfCommand *const *command = qf_commands; *command; command++) add_command(arena, text, *command);
  qf_text_add(text,
              ".SH EXIT STATUS\n0 when done, 1 after bad input or a failure, 2 after wrong usage.\n"
              ".SH SEE ALSO\n.B quantfold\\-opt \\-\\-help\nlists the MLIR passes.\n");
}
