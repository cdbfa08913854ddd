// Tables of options, from which passes and commands get their parsing, defaults, help and reference pages.
#ifndef QF_SUPPORT_OPTIONS_H
#define QF_SUPPORT_OPTIONS_H

#include "support/text.h"

typedef enum {
  QF_OPTION_BOOL,    // bool
  QF_OPTION_INT,     // int64_t
  QF_OPTION_FLOAT,   // double; NaN if it has no default and is not given
  QF_OPTION_STRING,  // const char *; NULL if it has no default and is not given
  QF_OPTION_LIST,    // QfStrings; each use adds an item
  QF_OPTION_CHOICE,  // An enum: the index in `choices`; -1 if it has no default and is not given
  QF_OPTION_GROUP,   // A struct with a table of its own, whose options count as this table's
} QfOptionKind;

typedef enum {
  QF_POSITIONAL = 1,  // Given without its name on a command line, in the table's order.
  QF_REQUIRED = 2,
  QF_READS_FILE = 4,
  QF_WRITES_FILE = 8,  // Refused if it leads to a file that another option reads or writes.
} QfOptionFlags;

typedef QF_VEC(const char *) QfStrings;

// A table ends with `{0}`.
typedef struct QfOption {
  const char *name;
  QfOptionKind kind;
  size_t offset;
  const char *initial;  // The default, as a user would write it.
  const char *help;
  const char *metavar;  // "FILE", "N"
  char letter;          // 'o' for -o
  unsigned flags;
  int64_t min, max;            // Of an integer; a `max` of 0 is no limit.
  const char *const *choices;  // Ends with NULL.
  const struct QfOption *group;
} QfOption;

// Each takes the struct, the field, the name, the default (where it has a parameter for one), the help, and then any
// further fields: QF_INT_OPTION(Options, steps, "steps", 8, "Runs of each sample", .min = 1).
#define QF_OPTION(kind_, Type, field, name_, initial_, ...) \
  {.name = (name_), .kind = (kind_), .offset = offsetof(Type, field), .initial = (initial_), .help = __VA_ARGS__}
#define QF_BOOL_OPTION(Type, field, name, initial, ...) \
  QF_OPTION(QF_OPTION_BOOL, Type, field, name, (initial) ? "true" : "false", __VA_ARGS__)
#define QF_INT_OPTION(Type, field, name, initial, ...) \
  QF_OPTION(QF_OPTION_INT, Type, field, name, #initial, __VA_ARGS__)
// The default of these three is a string, or NULL.
#define QF_FLOAT_OPTION(Type, field, name, initial, ...) \
  QF_OPTION(QF_OPTION_FLOAT, Type, field, name, initial, __VA_ARGS__)
#define QF_STRING_OPTION(Type, field, name, initial, ...) \
  QF_OPTION(QF_OPTION_STRING, Type, field, name, initial, __VA_ARGS__)
#define QF_CHOICE_OPTION(Type, field, name, initial, choices_, ...) \
  QF_OPTION(QF_OPTION_CHOICE, Type, field, name, initial, __VA_ARGS__, .choices = (choices_))
#define QF_LIST_OPTION(Type, field, name, ...) QF_OPTION(QF_OPTION_LIST, Type, field, name, NULL, __VA_ARGS__)
#define QF_OPTION_GROUP_OF(Type, field, table) \
  {.name = "", .kind = QF_OPTION_GROUP, .offset = offsetof(Type, field), .group = (table)}

typedef QF_VEC(QfOption) QfOptionList;
// The table with its groups spliced in, and offsets from the outer struct. A NULL table has no options.
QfOptionList qf_options_flatten(QfArena *arena, const QfOption *table);
const QfOption *qf_options_find(const QfOptionList *options, const char *name);

// `values` is the table's struct, zeroed. Strings go to the arena.
void qf_options_init(QfArena *arena, const QfOption *table, void *values);
// A usage error says what the option takes, and leaves naming it to the caller.
QfStatus qf_option_set(QfArena *arena, const QfOption *option, void *values, const char *value);
// Parses MLIR's syntax, `a=1 b flag=false c="x y" d={p,q}`. A list's items are separated by commas.
QfStatus qf_options_parse(QfArena *arena, const QfOption *table, void *values, const char *text);

// Writes a list for `qf_options_parse`. Each item must pass the check, whose error is one of usage.
void qf_option_add_list(QfText *text, const char *name, const QfStrings *items);
QfStatus qf_option_check_quotes(const char *item);

// The strings that a string or list option holds.
QfStrings qf_option_strings(const QfOption *option, void *values);
// "N", "FILE" or "a|b|c"; nothing for a boolean.
void qf_option_add_metavar(QfText *text, const QfOption *option);
// The help, with the default.
void qf_option_add_help(QfText *text, const QfOption *option);

#endif
