// A scorecard as text and as JSON, for every command that scores a model.
#ifndef QF_COMMANDS_SCORE_REPORT_H
#define QF_COMMANDS_SCORE_REPORT_H

#include "score/scorecard.h"
#include "support/json.h"

// Strings live in the arena.

// "23.4 dB", or a word for an infinity.
const char *qf_decibels(QfArena *arena, double sqnr);
// A tensor's name, printable and at most a line long.
const char *qf_short_name(QfArena *arena, const char *name);
// What the output's verdict rests on: "23.4 dB", or a language model's rise in perplexity.
const char *qf_verdict_basis(QfArena *arena, const QfOutputScore *output);
// How the output was read and why, with the figures that follow: "as softmax (assumed: ...): 23.4 dB, ...".
const char *qf_reading_text(QfArena *arena, const QfOutputScore *output);
// The output's quoted name, with its signature's if the card has several.
const char *qf_output_label(QfArena *arena, const QfScorecard *card, const QfOutputScore *output);
// A line for each of the first outputs and the worst, after `indent`.
void qf_card_add_readings(QfText *text, const QfScorecard *card, const char *indent);
// The user's metric, if there is one.
void qf_card_add_metric(QfText *text, const QfScorecard *card);

// An SQNR for JSON, which has no infinities: 200 is exact, and -200 is not finite.
json_t *qf_json_decibels(double sqnr);
// Sets the worst of each figure over the outputs.
void qf_card_set_figures(json_t *object, const QfScorecard *card);
// Sets those, the verdict and the outputs.
void qf_card_set_json(json_t *object, const QfScorecard *card);

#endif
