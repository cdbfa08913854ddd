// The inside of a program, for the sessions that run it.
#ifndef QF_EXECUTE_PROGRAM_STATE_H
#define QF_EXECUTE_PROGRAM_STATE_H

#include "execute/language_model.h"
#include "execute/probe_plan.h"
#include "support/output.h"

struct QfProgram {
  QfArena arena;
  const char *name;
  QfBackend backend;
  QfInterface interface;
  const QfLanguageModel *language_model;  // NULL unless it is one.
  QfProbePlan plan;
  bool has_probes;
  // Only loading the model again sets back a random generator, or a variable that has no initializer.
  bool loads_for_each_sample;
  QfOutput *output;  // NULL if the file is the caller's.
  int descriptor;
  uint64_t footprint;  // Roughly the bytes that each worker needs for it.
};

#endif
