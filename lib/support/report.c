// The list of decisions.
#include "support/report.h"

#include <string.h>

#include "support/text.h"

// Most strings repeat those of the decision before.
static const char *keep(QfReport *report, const char *string, const char *previous) {
  if (!string) return NULL;
  return previous && !strcmp(string, previous) ? previous : qf_arena_copy(&report->arena, string, strlen(string));
}

void qf_report_add(QfReport *report, QfDecision decision) {
  size_t count = report->decisions.count;
  QfDecision last = count ? report->decisions.items[count - 1] : (QfDecision){0};
  decision.format = keep(report, decision.format, last.format);
  decision.reason = keep(report, decision.reason, last.reason);
  decision.detail = keep(report, decision.detail, last.detail);
  decision.op = keep(report, decision.op, last.op);
  decision.tensor = keep(report, decision.tensor, last.tensor);
  QF_PUSH(&report->arena, &report->decisions, decision);
}

void qf_report_note(QfReport *report, bool warns, const char *reason, const char *detail) {
  qf_report_add(report, (QfDecision){QF_NOTE, .reason = reason, .detail = detail, .warns = warns, .subgraph = -1,
                                     .index = -1, .elements = -1});
}

size_t qf_report_count(const QfReport *report, QfDecisionKind kind) {
  size_t count = 0;
  QF_EACH (decision, &report->decisions) count += decision->kind == kind;
  return count;
}

const char *qf_decision_text(QfArena *arena, const QfDecision *decision) {
  QfText text = {0};
  if (decision->op) qf_text_add(&text, "%s", decision->op);
  if (decision->tensor && *decision->tensor) qf_text_add(&text, "%s'%s'", text.size ? " " : "", decision->tensor);
  if (decision->reason) qf_text_add(&text, "%s%s", text.size ? ": " : "", decision->reason);
  if (decision->detail) qf_text_add(&text, "%s%s", text.size ? ": " : "", decision->detail);
  return qf_text_move_to(&text, arena);
}

void qf_report_free(QfReport *report) {
  qf_arena_free(&report->arena);
  *report = (QfReport){0};
}
