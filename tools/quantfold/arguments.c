// Sets a command's options from its command line.
#include "arguments.h"

#include <string.h>

typedef struct {
  QfArena *arena;
  const QfCommand *command;
  QfOptionList options;
  void *values;
  size_t next_positional;
} Parser;

static QfStatus set(Parser *parser, const QfOption *option, const char *value) {
  QfStatus status = qf_option_set(parser->arena, option, parser->values, value);
  return qf_status_within(status, "%s", qf_option_label(parser->arena, option));
}

static QfStatus take_positional(Parser *parser, const char *word) {
  for (; parser->next_positional < parser->options.count; parser->next_positional++) {
    const QfOption *option = &parser->options.items[parser->next_positional];
    if (!(option->flags & QF_POSITIONAL)) continue;
    parser->next_positional += option->kind != QF_OPTION_LIST;
    return set(parser, option, word);
  }
  return qf_usage_error("%s takes no further argument '%s'", parser->command->name, word);
}

// Takes `--name`, `--name=value`, `--name value` or `-o value`, and leaves `*words` at the last word that it used.
static QfStatus take_flag(Parser *parser, char ***words) {
  const char *word = **words;
  size_t size = strcspn(word, "=");
  const char *flag = qf_arena_copy(parser->arena, word, size), *value = word[size] ? word + size + 1 : NULL;
  QF_EACH (option, &parser->options) {
    bool matches = flag[1] == '-' ? !strcmp(flag + 2, option->name) : size == 2 && flag[1] == option->letter;
    if (!matches || option->flags & QF_POSITIONAL) continue;
    if (!value && option->kind == QF_OPTION_BOOL) value = "true";
    if (!value && (*words)[1]) value = *++*words;
    return value ? set(parser, option, value) : qf_usage_error("%s needs a value", flag);
  }
  return qf_usage_error("%s has no option %s", parser->command->name, flag);
}

QfStatus arguments_parse(QfArena *arena, const QfCommand *command, char **words, Arguments *out_arguments) {
  Parser parser = {arena, command, qf_options_flatten(arena, command->options), qf_command_options(arena, command), 0};
  *out_arguments = (Arguments){.options = parser.values};
  for (bool takes_flags = true; *words && !out_arguments->help; words++) {
    const char *word = *words;
    if (!takes_flags || word[0] != '-' || !word[1])
      QF_TRY(take_positional(&parser, word));
    else if (!strcmp(word, "--"))
      takes_flags = false;
    else if (!strcmp(word, "--help") || !strcmp(word, "-h"))
      out_arguments->help = true;
    else if (command->has_json && !strcmp(word, "--json"))
      out_arguments->json = true;
    else
      QF_TRY(take_flag(&parser, &words));
  }
  return QF_OK;
}
