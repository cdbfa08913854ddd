// What a run of the pipeline did, as warnings, text and JSON. All three come from the report.
#ifndef QF_COMMANDS_SUMMARY_H
#define QF_COMMANDS_SUMMARY_H

#include "commands/command.h"
#include "commands/model_output.h"
#include "commands/sample_summary.h"
#include "execute/place.h"
#include "score/scorecard.h"
#include "support/report.h"

typedef struct {
  const char *input, *output, *scheme;
  const QfTarget *target;
  uint64_t input_bytes, output_bytes;
  const QfReport *report;
  QfSampleAccount samples;
  QfBoardFacts board;
  const QfScorecard *card;  // Of the check on a few samples; NULL if there was none.
  bool is_unmeasured;       // Nor any other, for lack of samples.
  QfPlace place;            // Where it was.
} QfSummary;

// The decisions that warn, and why nothing changed if that is so.
void qf_summary_warn(const QfSummary *summary, const QfConsole *console);
void qf_summary_add_text(const QfSummary *summary, QfText *text);
// The caller releases it.
json_t *qf_summary_json(const QfSummary *summary);

#endif
