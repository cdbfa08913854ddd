// The C header of a compiled model.
#ifndef QF_TOOLS_HEADER_H
#define QF_TOOLS_HEADER_H

#include "ir/types.h"
#include "machine.h"
#include "support/text.h"

typedef struct {
  bool is_output;
  int position;
  const char *name;
  MlirType type;       // As the model has it, with its scale.
  QfTensorType sizes;  // With every size worked out.
} Port;

typedef struct {
  const char *name;  // A C identifier.
  QF_VEC(Port) ports;
  int64_t arena_bytes;
} Signature;

void header_write(QfArena *arena, const Signature *signature, const Machine *machine, QfText *text);

#endif
