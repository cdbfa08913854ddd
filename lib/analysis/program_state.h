// The inside of a program, for the sessions that run it.
#ifndef QF_ANALYSIS_PROGRAM_STATE_H
#define QF_ANALYSIS_PROGRAM_STATE_H

#include "analysis/language_model.h"
#include "analysis/plan.h"
#include "support/output.h"

struct QfProgram {
  QfArena arena;
  const char *name;
  QfBackend backend;
  QfInterface interface;
  const QfLanguageModel *language_model;  // NULL unless it is one.
  QfPlan plan;
  bool has_probes;
  // Only loading the model again sets back a random generator, or a variable that has no initializer.
  bool loads_for_each_sample;
  QfOutput *output;  // NULL if the file is the caller's.
  int descriptor;
  uint64_t footprint;  // Roughly the bytes that each worker needs for it.
};

#endif
