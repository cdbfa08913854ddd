// How a program runs: which subgraphs LiteRT invokes, and the control flow that we do between them.
//
// LiteRT shows nothing of a body while it runs. So a function is cut at each WHILE, IF or composite with a probe
// inside. The pieces become subgraphs that return their probed values, and we take the turns of the loop ourselves.
#ifndef QF_EXECUTE_PROBE_PLAN_H
#define QF_EXECUTE_PROBE_PLAN_H

#include "execute/calls.h"
#include "execute/program.h"

// A routine's values are numbered, its arguments first.
typedef QF_VEC(size_t) QfSlots;

typedef struct {
  QF_VEC(size_t) probes;
  bool is_read;  // By a step.
} QfSlot;

typedef enum {
  QF_STEP_INVOKE,
  QF_STEP_CALL,
  QF_STEP_IF,     // The first input chooses between the two routines.
  QF_STEP_WHILE,  // The routines are the condition and the body.
  // Repeats a fused LSTM's work in plain ops, one invocation for each span of the first input's time. The subgraph
  // takes that span, the two states and the other inputs, and gives the new states and then the outputs.
  QF_STEP_SCAN,
} QfStepKind;

typedef struct {
  size_t number;  // Among the plan's scans.
  bool time_major;
  int64_t span;       // Time steps in one invocation.
  int64_t widths[2];  // Of the output state and the cell state.
} QfScan;

typedef struct QfRoutine QfRoutine;

typedef struct {
  QfStepKind kind;
  QfSlots inputs, outputs;
  size_t subgraph;
  const QfRoutine *routines[2];
  QfScan scan;
} QfProbeStep;

struct QfRoutine {
  size_t argument_count;
  QF_VEC(QfSlot) slots;
  QF_VEC(QfProbeStep) steps;
  QfSlots results;
};

typedef struct {
  const QfRoutine **entries;       // In the interface's order.
  QfFunctionNumbers initializers;  // The subgraphs that give resource variables their first values.
  size_t scan_count;
} QfProbePlan;

// One invocation for each entry of the module as it is.
QfProbePlan qf_probe_plan_whole(QfArena *arena, const QfCallGraph *graph, const QfInterface *interface);

// Also makes the module of the pieces, which the caller destroys.
QfProbePlan qf_probe_plan_cut(QfArena *arena, const QfCallGraph *graph, const QfInterface *interface,
                              const QfProgramSource *source, MlirModule *out_pieces);

#endif
