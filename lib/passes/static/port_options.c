// Parses --io-type, --input-type, --output-type and --state.
#include "passes/static/port_options.h"

#include <string.h>

const char *const qf_io_type_names[] = {"float32", "int8", "uint8", "int16", NULL};
static const char *const type_flags[] = {[QF_INPUTS] = "input-type", [QF_OUTPUTS] = "output-type"};

const QfOption qf_port_options[] = {
    QF_CHOICE_OPTION(QfPortOptions, io_type, "io-type", "float32", qf_io_type_names,
                     "The type of inputs and outputs under int8 and int16x8"),
    QF_LIST_OPTION(QfPortOptions, types[QF_INPUTS], "input-type", "The same for all inputs, or for one",
                   .metavar = "[NAME=]TYPE"),
    QF_LIST_OPTION(QfPortOptions, types[QF_OUTPUTS], "output-type", "The same for all outputs, or for one",
                   .metavar = "[NAME=]TYPE"),
    QF_LIST_OPTION(QfPortOptions, states, "state", "Give one scale to an output and the input that it is fed back to",
                   .metavar = "INPUT=OUTPUT"),
    {0},
};

// What precedes the last '=', or NULL.
static const char *name_in(QfArena *arena, const char *text, const char **out_rest) {
  const char *equals = strrchr(text, '=');
  *out_rest = equals ? equals + 1 : text;
  return equals ? qf_arena_copy(arena, text, (size_t)(equals - text)) : NULL;
}

static QfStatus parse_type(QfArena *arena, const char *text, QfPortType *out_rule) {
  const char *type;
  *out_rule = (QfPortType){name_in(arena, text, &type), QF_IO_FLOAT32};
  for (; qf_io_type_names[out_rule->type]; out_rule->type++) {
    if (!strcmp(type, qf_io_type_names[out_rule->type])) return qf_option_check_quotes(text);
  }
  return qf_usage_error("takes float32, int8, uint8 or int16, with or without NAME= before it, not '%s'", text);
}

static QfStatus parse_state(QfArena *arena, const char *text, QfStatePair *out_pair) {
  const char *output, *input = name_in(arena, text, &output);
  if (!input || !*input || !*output) return qf_usage_error("takes INPUT=OUTPUT, not '%s'", text);
  *out_pair = (QfStatePair){{[QF_INPUTS] = input, [QF_OUTPUTS] = output}};
  return qf_option_check_quotes(text);
}

QfStatus qf_port_rules_parse(QfArena *arena, const QfPortOptions *options, QfPortRules *out_rules) {
  *out_rules = (QfPortRules){0};
  for (QfPortSide side = QF_INPUTS; side <= QF_OUTPUTS; side++) {
    QF_PUSH(arena, &out_rules->types[side], (QfPortType){NULL, options->io_type});
    QF_EACH (text, &options->types[side]) {
      QfPortType rule;
      QF_TRY(qf_status_within(parse_type(arena, *text, &rule), "--%s", type_flags[side]));
      QF_PUSH(arena, &out_rules->types[side], rule);
    }
    QF_EACH (rule, &out_rules->types[side]) out_rules->has_integers |= rule->type != QF_IO_FLOAT32;
  }
  QF_EACH (text, &options->states) {
    QfStatePair pair;
    QF_TRY(qf_status_within(parse_state(arena, *text, &pair), "--state"));
    QF_PUSH(arena, &out_rules->states, pair);
  }
  return QF_OK;
}

void qf_port_options_add(QfText *text, const QfPortOptions *options) {
  qf_text_add(text, "io-type=%s ", qf_io_type_names[options->io_type]);
  for (QfPortSide side = QF_INPUTS; side <= QF_OUTPUTS; side++)
    qf_option_add_list(text, type_flags[side], &options->types[side]);
  qf_option_add_list(text, "state", &options->states);
}
