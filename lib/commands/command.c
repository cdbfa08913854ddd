// The list of commands, and the checks that they share.
#include "commands/command.h"

#include <math.h>
#include <string.h>

#include "board/c_array.h"
#include "samples/samples.h"
#include "support/output.h"

#define ITEM(name) extern const QfCommand name;
#include "commands.inc"
#undef ITEM

const QfCommand *const qf_commands[] = {
#define ITEM(name) &(name),
#include "commands.inc"
#undef ITEM
    NULL,
};

const QfCommand *qf_command_find(const char *name) {
  const QfCommand *const *command = qf_commands;
  while (*command && strcmp((*command)->name, name) != 0) command++;
  return *command;
}

void *qf_command_options(QfArena *arena, const QfCommand *command) {
  void *values = qf_arena_alloc(arena, 1, command->options_size);
  qf_options_init(arena, command->options, values);
  return values;
}

const char *qf_option_label(QfArena *arena, const QfOption *option) {
  if (option->flags & QF_POSITIONAL) return option->metavar ? option->metavar : option->name;
  return option->letter ? qf_arena_format(arena, "-%c", option->letter) : qf_arena_format(arena, "--%s", option->name);
}

static bool is_given(const QfOption *option, void *values) {
  if (option->kind == QF_OPTION_FLOAT) return !isnan(*(const double *)((const char *)values + option->offset));
  return qf_option_strings(option, values).count;
}

// With the header that goes beside a C array.
static QfStrings files_written(QfArena *arena, const QfOption *option, void *values) {
  QfStrings given = qf_option_strings(option, values), files = {0};
  QF_EACH (path, &given) {
    const char *header = qf_header_path(arena, *path);
    QF_PUSH(arena, &files, *path);
    if (header) QF_PUSH(arena, &files, header);
  }
  return files;
}

static QfStatus check_distinct(QfArena *arena, const QfOption *writer, const QfOption *other, void *values) {
  QfStrings outputs = files_written(arena, writer, values), paths = qf_option_strings(other, values);
  bool both_write = other->flags & QF_WRITES_FILE;
  QF_EACH (output, &outputs) {
    QF_EACH (path, &paths) {
      if (qf_same_file(*output, *path) || qf_samples_include(*path, *output))
        return qf_error("%s: is also %s (%s), which would be lost; give %s another path", *output,
                        both_write ? "another output" : "an input", qf_option_label(arena, other),
                        qf_option_label(arena, writer));
    }
  }
  return QF_OK;
}

QfStatus qf_command_run(const QfCommand *command, QfCommandRun *run) {
  void *values = (void *)run->options;
  QfOptionList options = qf_options_flatten(&run->arena, command->options);
  QF_EACH (option, &options) {
    if (option->flags & QF_REQUIRED && !is_given(option, values))
      return qf_usage_error("%s needs %s", command->name, qf_option_label(&run->arena, option));
  }
  QF_EACH (option, &options) {
    if (!(option->flags & QF_WRITES_FILE)) continue;
    QF_EACH (other, &options) {
      if (other != option && other->flags & (QF_READS_FILE | QF_WRITES_FILE))
        QF_TRY(check_distinct(&run->arena, option, other, values));
    }
  }
  return command->run(run);
}

void qf_command_run_free(QfCommandRun *run) {
  json_decref(run->json);
  qf_text_free(&run->text);
  qf_arena_free(&run->arena);
  *run = (QfCommandRun){0};
}
