// docs/commands.md and docs/passes.md.
#include "reference.h"
#include "registry/registry.h"

static const char banner[] =
    "<!-- Generated from the descriptors in lib/: run `cmake --build build --target docs` after changing one. -->\n";

static void add_index_row(QfText *text, const char *name, const char *summary) {
  qf_text_add(text, "| [`%s`](#%s) | %s |\n", name, name, summary);
}

static void add_options(QfArena *arena, QfText *text, const char *title, Entries entries) {
  if (entries.count) qf_text_add(text, "\n| %s | meaning |\n|---|---|\n", title);
  QF_EACH (entry, &entries) {
    qf_text_add(text, "| `%s` | %s |\n", escaped(arena, entry->form, "|", "\\"),
                escaped(arena, entry->help, "|<*", "\\"));
  }
}

void add_commands_page(QfArena *arena, QfText *text) {
  qf_text_add(text,
              "%s# Commands\n\n"
              "Results go to standard output; warnings, errors and progress go to standard error. The exit status is\n"
              "0 when done, 1 after bad input or a failure, and 2 after wrong usage. An option that ends in `...` may\n"
              "be repeated. [Python](python.md) and [C](c-api.md) take the same options under the same names.\n\n"
              "| command | job |\n|---|---|\n",
              banner);
  for (const QfCommand *const *at = qf_commands; *at; at++) add_index_row(text, (*at)->name, (*at)->summary);
  for (const QfCommand *const *at = qf_commands; *at; at++) {
    const QfCommand *command = *at;
    qf_text_add(text, "\n## %s\n\n```\n%s\n```\n\n%s.\n", command->name, usage_of(arena, command), command->summary);
    if (command->description) qf_text_add(text, "\n%s\n", command->description);
    add_options(arena, text, "argument", entries_of_command(arena, command));
  }
}

void add_passes_page(QfArena *arena, QfText *text) {
  qf_text_add(text,
              "%s# Passes\n\n"
              "`quantfold-opt` takes a pass as `-NAME`, as `--NAME=\"a=1 b=2\"`, or in\n"
              "`--pass-pipeline='builtin.module(NAME{a=1 b=2})'`. An option that ends in `...` takes a list, with\n"
              "commas. The same passes run in [stock `mlir-opt` and in your own pass manager](c-api.md). Those named\n"
              "`tfl-` keep the names, options and results of the LiteRT converter's.\n\n"
              "| pass | job |\n|---|---|\n",
              banner);
  for (const QfPass *const *at = qf_passes; *at; at++) add_index_row(text, (*at)->name, (*at)->summary);
  for (const QfPass *const *at = qf_passes; *at; at++) {
    const QfPass *pass = *at;
    qf_text_add(text, "\n## %s\n\n%s. Runs on `builtin.module`%s.\n", pass->name, pass->summary,
                pass->nests ? " or `func.func`" : "");
    if (pass->description) qf_text_add(text, "\n%s\n", pass->description);
    add_options(arena, text, "option", entries_of_pass(arena, pass->options));
  }
}
