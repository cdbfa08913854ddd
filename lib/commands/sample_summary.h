// What every command says of the samples that it used.
#ifndef QF_COMMANDS_SAMPLE_SUMMARY_H
#define QF_COMMANDS_SAMPLE_SUMMARY_H

#include <mlir-c/IR.h>

#include "samples/survey.h"
#include "stats/stats.h"
#include "support/json.h"

// What statistics still show of their samples. Without a module, the inputs are not known.
QfSampleAccount qf_account_of_stats(QfArena *arena, const QfStats *stats, MlirModule module);

// Whole lines, indented as in the summary of `quantize`.
void qf_account_add_text(const QfSampleAccount *account, QfText *text);
// Sets the key "sample_account".
void qf_account_add_json(const QfSampleAccount *account, json_t *object);

#endif
