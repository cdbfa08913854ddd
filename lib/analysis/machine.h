// Carries out a plan's routines on a model that a worker has loaded.
#ifndef QF_ANALYSIS_MACHINE_H
#define QF_ANALYSIS_MACHINE_H

#include "analysis/plan.h"
#include "analysis/session.h"

typedef struct {
  QfWorker *worker;
  int model;
  const QfPlan *plan;
  const QfObserver *observer;  // May be NULL.
  double seconds;              // Grows with LiteRT's work.
  QfArena state;
  QfArray (*scan_states)[2];
  bool has_run;
} QfMachine;

// Makes all state fresh. It comes before the first run.
QfStatus qf_machine_reset(QfMachine *machine, bool model_has_state);
void qf_machine_release(QfMachine *machine);

// The results are in the arena, or are arguments. One whose `unwanted` is true may have no elements; NULL wants all.
QfStatus qf_machine_run(QfMachine *machine, const QfRoutine *routine, const QfArray *arguments, const bool *unwanted,
                        QfArena *arena, QfArray *out_results);

QfArray qf_array_copy(QfArena *arena, const QfArray *array);
// In the arena, and so the caller's to change.
QfArray qf_array_zeros(QfArena *arena, QfDtype type, QfDims dims);
static inline size_t qf_array_size(const QfArray *array) {
  return qf_dims_count(&array->dims) * qf_dtype(array->type)->size;
}

#endif
