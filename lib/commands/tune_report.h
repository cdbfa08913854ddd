// The result of `tune` as text and as JSON.
#ifndef QF_COMMANDS_TUNE_REPORT_H
#define QF_COMMANDS_TUNE_REPORT_H

#include "commands/score_report.h"
#include "tune/tune.h"

void qf_tuned_add_text(QfText *text, const QfTuned *tuned);
// The caller releases it.
json_t *qf_tuned_json(const QfTuning *tuning, const QfTuned *tuned);

#endif
