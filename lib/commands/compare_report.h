// The three forms in which a comparison is shown.
#ifndef QF_COMMANDS_COMPARE_REPORT_H
#define QF_COMMANDS_COMPARE_REPORT_H

#include "compare/compare.h"
#include "support/json.h"

// The verdict, the outputs, and the worst layers with what to try.
void qf_comparison_add_text(QfText *text, const QfComparison *comparison);
// Everything. The caller releases it.
json_t *qf_comparison_json(const QfComparison *comparison);
// One page that needs no other file, made from that JSON.
void qf_comparison_add_page(QfText *page, const json_t *json);

// "23.4 dB", or a word for an infinity.
const char *qf_decibels(QfArena *arena, double sqnr);
// A tensor's name, printable and at most a line long.
const char *qf_short_name(QfArena *arena, const char *name);
// An SQNR for JSON, which has no infinities: 200 is exact, and -200 is not finite.
json_t *qf_json_decibels(double sqnr);

#endif
