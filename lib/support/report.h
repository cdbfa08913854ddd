// What the passes decided, and why. Warnings, summaries and JSON read nothing else.
#ifndef QF_SUPPORT_REPORT_H
#define QF_SUPPORT_REPORT_H

#include "support/memory.h"

typedef enum {
  QF_WEIGHT_QUANTIZED,  // With a reason, if it did not get the form that was asked for.
  QF_WEIGHT_FLOAT,
  QF_WEIGHT_KEPT,  // The input had it quantized already.
  QF_OP_INTEGER,
  QF_OP_FLOAT,  // Under a scheme with integer activations.
  QF_BREACH,    // Of a rule of the runtime.
  QF_NOTE,
  QF_CLEANED,       // An op or a constant that a clean-up removed. With a format, if that may take more room.
  QF_OP_REWRITTEN,  // As other ops, for the target's sake.
  QF_OP_ON_CPU,     // The target's accelerator does not take it.
} QfDecisionKind;

typedef struct {
  QfDecisionKind kind;
  const char *format;  // Of a quantized weight or op: "int8 per channel".
  const char *reason;  // A phrase that decisions with one cause share, since the summary groups by it.
  const char *detail;  // What is particular to this one; may be NULL.
  bool warns;          // Worth a warning of its own.
  // The subject, which `qf_pass_decide` fills in.
  const char *op, *tensor;  // Either may be NULL.
  int32_t subgraph, index;  // -1 if not known.
  int64_t elements;         // -1 if not known.
} QfDecision;

// `{0}` is empty.
typedef struct {
  QfArena arena;
  QF_VEC(QfDecision) decisions;
} QfReport;

// Copies the strings.
void qf_report_add(QfReport *report, QfDecision decision);
// A note on the model as a whole.
void qf_report_note(QfReport *report, bool warns, const char *reason, const char *detail);
size_t qf_report_count(const QfReport *report, QfDecisionKind kind);
// One line, not escaped: "tfl.conv_2d 'filter': REASON: DETAIL".
const char *qf_decision_text(QfArena *arena, const QfDecision *decision);
void qf_report_free(QfReport *report);

#endif
