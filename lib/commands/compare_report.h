// The two forms in which a comparison is shown.
#ifndef QF_COMMANDS_COMPARE_REPORT_H
#define QF_COMMANDS_COMPARE_REPORT_H

#include "commands/score_report.h"
#include "compare/compare.h"

// The verdict, the outputs, and the worst layers with what to try.
void qf_comparison_add_text(QfText *text, const QfComparison *comparison);
// Everything. The caller releases it.
json_t *qf_comparison_json(const QfComparison *comparison);

#endif
