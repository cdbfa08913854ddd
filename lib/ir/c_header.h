// The parts that every C header for a model has. Nothing that a model says can break out of them.
#ifndef QF_IR_C_HEADER_H
#define QF_IR_C_HEADER_H

#include "ir/types.h"
#include "support/text.h"

// For the inside of a comment.
void qf_c_add_comment_text(QfText *text, const char *words);
char *qf_c_capitals(QfArena *arena, const char *identifier);
// Of an element as it is stored: "int8_t". NULL if C has no such type.
const char *qf_c_type(QfArena *arena, MlirType type);

typedef struct {
  const char *model;  // An identifier, which starts each macro's name.
  const char *role;   // Another, which follows it: "input0".
  const char *name;
  MlirType type;       // With its scale.
  QfTensorType sizes;  // A dynamic one counts as 1.
} QfCPort;

// Defines the port's TYPE, RANK, SHAPE, COUNT, SCALE and ZERO_POINT.
void qf_c_add_port(QfArena *arena, const QfCPort *port, QfText *text);

#endif
