// A scorecard for the terminal. Figures that mean nothing for an output are left out.
#include <math.h>

#include "commands/score_report.h"

enum { MAX_NAME = 72, MAX_READINGS = 4 };

const char *qf_decibels(QfArena *arena, double sqnr) {
  return sqnr == INFINITY ? "exact" : isfinite(sqnr) ? qf_arena_format(arena, "%.1f dB", sqnr) : "no signal";
}

const char *qf_short_name(QfArena *arena, const char *name) { return qf_name_tail(arena, name, MAX_NAME); }

const char *qf_verdict_basis(QfArena *arena, const QfOutputScore *output) {
  double divergence = output->costs[QF_DIVERGENCE].value;
  if (!output->meaning->is_language_model || isnan(divergence) || output->difference.lost)
    return qf_decibels(arena, output->score);
  double rise = output->perplexity[QF_QUANTIZED] / output->perplexity[QF_ORIGINAL];
  const char *kl = qf_arena_format(arena, "KL divergence %.3g", divergence);
  if (isnan(rise)) return kl;
  return qf_arena_format(arena, rise < 2 ? "perplexity %+.1f%%, %s" : "perplexity %.3g times as high, %s",
                         rise < 2 ? 100 * (rise - 1) : rise, kl);
}

static void add_worst_part(QfText *text, QfArena *arena, const QfOutputScore *output) {
  const QfOutputPart *worst = output->parts.items;
  QF_EACH (part, &output->parts) worst = part->sqnr < worst->sqnr ? part : worst;
  if (!worst) return;
  qf_text_add(text, ": %s in the worst of %zu parts, ", qf_decibels(arena, worst->sqnr), output->parts.count);
  if (worst->count != worst->last - worst->first + 1) qf_text_add(text, "%zu of the ", worst->count);
  qf_text_add(text, worst->count == 1 ? "index %zu" : "indices %zu to ", worst->first);
  if (worst->count > 1) qf_text_add(text, "%zu", worst->last);
  qf_text_add(text, " of axis %d", worst->axis);
}

static void add_decisions(QfText *text, QfArena *arena, const QfOutputScore *output) {
  static const char *const kept[QF_USE_COUNT] = {[QF_USE_SOFTMAX] = "top-1 agreement",
                                                 [QF_USE_SIGMOID] = "agreement at 0.5",
                                                 [QF_USE_COSINE] = "nearest-sample agreement"};
  const QfMeaning *meaning = output->meaning;
  const QfCost *costs = output->costs;
  qf_text_add(text, ": %s", qf_verdict_basis(arena, output));
  if (!isnan(costs[QF_CHANGED_SHARE].value))
    qf_text_add(text, ", %s %.1f%%", kept[meaning->use], 100 * (1 - costs[QF_CHANGED_SHARE].value));
  if (!meaning->is_language_model && !isnan(costs[QF_DIVERGENCE].value))
    qf_text_add(text, ", KL divergence %.3g", costs[QF_DIVERGENCE].value);
}

const char *qf_reading_text(QfArena *arena, const QfOutputScore *output) {
  const QfMeaning *meaning = output->meaning;
  if (!output->is_real && !isnan(output->costs[QF_CHANGED_SHARE].value))
    return qf_arena_format(arena, "as integers: %.1f%% are the same",
                           100 * (1 - output->costs[QF_CHANGED_SHARE].value));
  QfText text = {0};
  qf_text_add(&text, "as %s", qf_output_use_names[meaning->use]);
  if (meaning->evidence) qf_text_add(&text, " (assumed: %s)", meaning->evidence);
  if (!meaning->evidence && !meaning->is_given) qf_text_add(&text, " (assumed: see --output-use)");
  (meaning->use == QF_USE_VALUES ? add_worst_part : add_decisions)(&text, arena, output);
  return qf_text_move_to(&text, arena);
}

const char *qf_output_label(QfArena *arena, const QfScorecard *card, const QfOutputScore *output) {
  bool has_signatures = card->outputs.items[0].entry != card->outputs.items[card->outputs.count - 1].entry;
  return qf_arena_format(arena, "'%s%s%s'", has_signatures ? qf_printable(arena, output->signature) : "",
                         has_signatures ? "/" : "", qf_short_name(arena, output->name));
}

void qf_card_add_readings(QfText *text, const QfScorecard *card, const char *indent) {
  QfArena arena = {0};
  QF_EACH (output, &card->outputs) {
    if (output >= card->outputs.items + MAX_READINGS && output != card->worst) continue;
    qf_text_add(text, "%s%s %s\n", indent, qf_output_label(&arena, card, output), qf_reading_text(&arena, output));
  }
  qf_arena_free(&arena);
}

void qf_card_add_metric(QfText *text, const QfScorecard *card) {
  if (!isnan(card->metric[QF_ORIGINAL]))
    qf_text_add(text, "Metric:  %.6g -> %.6g\n", card->metric[QF_ORIGINAL], card->metric[QF_QUANTIZED]);
}
