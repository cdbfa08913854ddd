// Carries out a probe plan's routines on a model that a worker has loaded.
#ifndef QF_EXECUTE_PLAN_EXECUTOR_H
#define QF_EXECUTE_PLAN_EXECUTOR_H

#include "execute/probe_plan.h"
#include "execute/session.h"

typedef struct {
  QfWorker *worker;
  int model;
  const QfProbePlan *plan;
  const QfObserver *observer;  // May be NULL.
  double seconds;              // Grows with LiteRT's work.
  QfArena state;
  QfArray (*scan_states)[2];
  bool has_run;
} QfPlanExecutor;

// Makes all state fresh. It comes before the first run.
QfStatus qf_executor_reset(QfPlanExecutor *executor, bool model_has_state);
void qf_executor_release(QfPlanExecutor *executor);

// The results are in the arena, or are arguments. One whose `unwanted` is true may have no elements; NULL wants all.
QfStatus qf_executor_run(QfPlanExecutor *executor, const QfRoutine *routine, const QfArray *arguments,
                         const bool *unwanted, QfArena *arena, QfArray *out_results);

QfArray qf_array_copy(QfArena *arena, const QfArray *array);
// In the arena, and so the caller's to change.
QfArray qf_array_zeros(QfArena *arena, QfDtype type, QfDims dims);
static inline size_t qf_array_size(const QfArray *array) {
  return qf_dims_count(&array->dims) * qf_dtype(array->type)->size;
}

#endif
