// The flags that say what a model's own inputs and outputs are to be.
#ifndef QF_PASSES_STATIC_PORT_OPTIONS_H
#define QF_PASSES_STATIC_PORT_OPTIONS_H

#include "ir/ports.h"
#include "support/options.h"

typedef enum { QF_IO_FLOAT32, QF_IO_INT8, QF_IO_UINT8, QF_IO_INT16 } QfIoType;
// Ends with NULL.
extern const char *const qf_io_type_names[];

// `{0}` leaves all ports float.
typedef struct {
  QfIoType io_type;
  QfStrings types[2];  // By QfPortSide: [NAME=]TYPE.
  QfStrings states;    // INPUT=OUTPUT.
} QfPortOptions;

extern const QfOption qf_port_options[];

typedef struct {
  const char *name;  // NULL for all the ports of its side that no rule names.
  QfIoType type;
} QfPortType;

typedef struct {
  const char *names[2];  // By QfPortSide.
} QfStatePair;

typedef struct {
  QF_VEC(QfPortType) types[2];  // By QfPortSide. Each starts with `io_type`.
  QF_VEC(QfStatePair) states;
  bool has_integers;
} QfPortRules;

// The rules go to the arena. An error is one of usage.
QfStatus qf_port_rules_parse(QfArena *arena, const QfPortOptions *options, QfPortRules *out_rules);
// Adds the options in MLIR's syntax. They have been parsed.
void qf_port_options_add(QfText *text, const QfPortOptions *options);

#endif
