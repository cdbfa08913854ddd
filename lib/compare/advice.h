// The likely cause of a layer's error, and the flags of `quantize` that mend it.
#ifndef QF_COMPARE_ADVICE_H
#define QF_COMPARE_ADVICE_H

#include "compare/compare.h"

// `{0}` is none.
typedef struct {
  const char *cause;
  QfStrings flags;  // Words to add to the command line, unquoted.
} QfAdvice;

// For each layer, in the arena. A layer that does no harm to speak of gets none.
const QfAdvice *qf_advise(QfArena *arena, const QfComparison *comparison);
// The flags as a shell takes them.
const char *qf_advice_command(QfArena *arena, const QfAdvice *advice);

#endif
