// Sets a struct's fields from text, by a table of options.
#include "support/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void flatten(QfArena *arena, const QfOption *table, size_t base, QfOptionList *list) {
  for (; table && table->name; table++) {
    QfOption option = *table;
    option.offset += base;
    if (option.kind == QF_OPTION_GROUP)
      flatten(arena, option.group, option.offset, list);
    else
      QF_PUSH(arena, list, option);
  }
}

QfOptionList qf_options_flatten(QfArena *arena, const QfOption *table) {
  QfOptionList list = {0};
  flatten(arena, table, 0, &list);
  return list;
}

const QfOption *qf_options_find(const QfOptionList *options, const char *name) {
  QF_EACH (option, options) {
    if (!strcmp(option->name, name)) return option;
  }
  return NULL;
}

static void *field_of(const QfOption *option, void *values) { return (char *)values + option->offset; }

static QfStatus set_bool(bool *field, const char *value) {
  *field = !strcasecmp(value, "true") || !strcmp(value, "1");
  if (*field || !strcasecmp(value, "false") || !strcmp(value, "0")) return QF_OK;
  return qf_usage_error("takes true or false, not '%s'", value);
}

static QfStatus set_int(const QfOption *option, int64_t *field, const char *value) {
  char *end = NULL;
  errno = 0;
  *field = strtoll(value, &end, 10);
  if (!errno && end != value && !*end && *field >= option->min && (!option->max || *field <= option->max)) return QF_OK;
  if (!option->max) return qf_usage_error("takes a whole number of at least %" PRId64 ", not '%s'", option->min, value);
  return qf_usage_error("takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option->min, option->max,
                        value);
}

static QfStatus set_float(double *field, const char *value) {
  char *end = NULL;
  *field = strtod(value, &end);
  return end != value && !*end && isfinite(*field) ? QF_OK : qf_usage_error("takes a number, not '%s'", value);
}

static QfStatus set_choice(QfArena *arena, const QfOption *option, int *field, const char *value) {
  QfText choices = {0};
  for (*field = 0; option->choices[*field]; ++*field)
    if (!strcmp(option->choices[*field], value)) return QF_OK;
  *field = 0;
  for (const char *const *choice = option->choices; *choice; choice++)
    qf_text_add(&choices, "%s%s", !choices.size ? "" : choice[1] ? ", " : " or ", *choice);
  return qf_usage_error("takes %s, not '%s'", qf_text_move_to(&choices, arena), value);
}

QfStatus qf_option_set(QfArena *arena, const QfOption *option, void *values, const char *value) {
  void *field = field_of(option, values);
  switch (option->kind) {
    case QF_OPTION_BOOL:
      return set_bool(field, value);
    case QF_OPTION_INT:
      return set_int(option, field, value);
    case QF_OPTION_FLOAT:
      return set_float(field, value);
    case QF_OPTION_CHOICE:
      return set_choice(arena, option, field, value);
    case QF_OPTION_LIST:
      QF_PUSH(arena, (QfStrings *)field, qf_arena_copy(arena, value, strlen(value)));
      return QF_OK;
    default:
      *(const char **)field = qf_arena_copy(arena, value, strlen(value));
      return QF_OK;
  }
}

void qf_options_init(QfArena *arena, const QfOption *table, void *values) {
  QfOptionList options = qf_options_flatten(arena, table);
  QF_EACH (option, &options) {
    if (option->kind == QF_OPTION_FLOAT) *(double *)field_of(option, values) = NAN;
    if (option->kind == QF_OPTION_CHOICE) *(int *)field_of(option, values) = -1;
    // A default may lie outside the limits, to mean "not given".
    if (option->initial) qf_status_free(qf_option_set(arena, option, values, option->initial));
  }
}

// Takes the text up to a separator that is outside quotes and braces. A space stands for any white space.
static char *take_token(QfArena *arena, const char **text, char separator) {
  const char *start = *text, *at = start;
  char quote = 0;
  for (int depth = 0; *at; at++) {
    if (!quote && depth <= 0 && (separator == ' ' ? isspace((unsigned char)*at) : *at == separator)) break;
    if (quote)
      quote = (char)(*at == quote ? 0 : quote);
    else if (*at == '"' || *at == '\'')
      quote = *at;
    else
      depth += (*at == '{') - (*at == '}');
  }
  *text = *at ? at + 1 : at;
  return qf_arena_copy(arena, start, (size_t)(at - start));
}

static char *unwrap(char *value) {
  size_t size = strlen(value);
  if (size < 2 || !strchr("\"'{", value[0]) || value[size - 1] != (value[0] == '{' ? '}' : value[0])) return value;
  value[size - 1] = '\0';
  return value + 1;
}

static QfStatus parse_value(QfArena *arena, const QfOption *option, void *values, char *value) {
  if (!value)
    return option->kind == QF_OPTION_BOOL ? qf_option_set(arena, option, values, "true")
                                          : qf_usage_error("needs a value");
  if (option->kind != QF_OPTION_LIST) return qf_option_set(arena, option, values, unwrap(value));
  for (const char *rest = value[0] == '{' ? unwrap(value) : value; *rest;)
    QF_TRY(qf_option_set(arena, option, values, unwrap(take_token(arena, &rest, ','))));
  return QF_OK;
}

QfStatus qf_options_parse(QfArena *arena, const QfOption *table, void *values, const char *text) {
  QfOptionList options = qf_options_flatten(arena, table);
  while (*text) {
    char *name = take_token(arena, &text, ' '), *value = strchr(name, '=');
    if (!*name) continue;
    if (value) *value++ = '\0';
    const QfOption *option = qf_options_find(&options, name);
    if (!option) return qf_usage_error("no such option '%s'", name);
    QF_TRY(qf_status_within(parse_value(arena, option, values, value), "option '%s'", name));
  }
  return QF_OK;
}

void qf_option_add_list(QfText *text, const char *name, const QfStrings *items) {
  QF_EACH (item, items) {
    char quote = strchr(*item, '"') ? '\'' : '"';
    qf_text_add(text, "%s=%c%s%c ", name, quote, *item, quote);
  }
}

QfStatus qf_option_check_quotes(const char *item) {
  if (!strchr(item, '"') || !strchr(item, '\'')) return QF_OK;
  return qf_usage_error("the name in '%s' cannot have both kinds of quotes", item);
}

QfStrings qf_option_strings(const QfOption *option, void *values) {
  if (option->kind == QF_OPTION_LIST) return *(QfStrings *)field_of(option, values);
  const char **string = (const char **)field_of(option, values);
  return (QfStrings){.items = string, .count = option->kind == QF_OPTION_STRING && *string};
}

void qf_option_add_metavar(QfText *text, const QfOption *option) {
  static const char *const by_kind[] = {
      [QF_OPTION_BOOL] = "",       [QF_OPTION_INT] = "N",     [QF_OPTION_FLOAT] = "X",
      [QF_OPTION_STRING] = "TEXT", [QF_OPTION_LIST] = "TEXT",
  };
  if (option->metavar || option->kind != QF_OPTION_CHOICE) {
    qf_text_add(text, "%s", option->metavar ? option->metavar : by_kind[option->kind]);
    return;
  }
  for (const char *const *choice = option->choices; *choice; choice++)
    qf_text_add(text, "%s%s", *choice, choice[1] ? "|" : "");
}

void qf_option_add_help(QfText *text, const QfOption *option) {
  qf_text_add(text, "%s", option->help);
  if (option->kind == QF_OPTION_CHOICE && option->metavar)
    for (const char *const *choice = option->choices; *choice; choice++)
      qf_text_add(text, "%s%s", choice == option->choices ? ": " : ", ", *choice);
  if (!option->initial || !*option->initial || !strcmp(option->initial, "false")) return;
  if (option->kind == QF_OPTION_INT && strtoll(option->initial, NULL, 10) < option->min) return;
  qf_text_add(text, " (default %s)", option->initial);
}
