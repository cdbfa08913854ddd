// Where a program runs: on its target's own runtime if this machine has that, and otherwise in LiteRT on the CPU.
#ifndef QF_EXECUTE_PLACE_H
#define QF_EXECUTE_PLACE_H

#include "execute/runner.h"
#include "targets/target.h"

typedef struct {
  const char *name;  // "litert", "micro" or "gpu".
  const char *text;  // "on LiteRT Micro"; NULL if the target is LiteRT on the CPU, which goes without saying.
} QfPlace;

// For a program without probes that has not run yet. The text goes to the arena.
QfStatus qf_place_program(QfArena *arena, QfRunner *runner, const QfTarget *target, QfProgram *program,
                          QfPlace *out_place);

#endif
