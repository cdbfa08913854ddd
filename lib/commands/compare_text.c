// A comparison for the terminal.
#include <math.h>
#include <string.h>

#include "commands/compare_report.h"
#include "compare/advice.h"

// Some converters give names of many lines, and a flag is of no use if it is cut. So the advice ends after so much
// text.
enum { MAX_OUTPUTS = 8, MAX_ADVICE_BYTES = 800 };

// The values as they are matter less, or not at all, where the application reads something else.
static void add_values(QfText *text, QfArena *arena, const QfOutputScore *output) {
  const QfDifference *difference = &output->difference;
  const QfMeaning *meaning = output->meaning;
  if (difference->lost) {
    qf_text_add(text, "  %.0f of %.0f values are no longer finite\n", difference->lost,
                difference->lost + difference->count);
    return;
  }
  bool is_logits = (meaning->use == QF_USE_SOFTMAX || meaning->use == QF_USE_SIGMOID) && !meaning->is_applied;
  qf_text_add(text, "  SQNR %s", qf_decibels(arena, output->sqnr));
  if (output->is_real && (meaning->use == QF_USE_VALUES || meaning->use == QF_USE_COSINE))
    qf_text_add(text, ", cosine %.5f", qf_difference_cosine(difference));
  if (is_logits) qf_text_add(text, " in the logits");
  if (!is_logits) qf_text_add(text, ", largest error %.3g", difference->largest_error);
  qf_text_add(text, "\n");
}

static void add_output(QfText *text, QfArena *arena, const QfScorecard *card, const QfOutputScore *output) {
  qf_text_add(text, "\nOutput %s\n", qf_output_label(arena, card, output));
  add_values(text, arena, output);
  qf_text_add(text, "  %s\n", qf_reading_text(arena, output));
  if (!isnan(output->costs[QF_ACCURACY_DROP].value))
    qf_text_add(text, "  accuracy %.1f%% -> %.1f%%\n", 100 * output->accuracy[0], 100 * output->accuracy[1]);
  if (output->meaning->is_language_model && !isnan(output->perplexity[0]))
    qf_text_add(text, "  perplexity %.2f -> %.2f\n", output->perplexity[0], output->perplexity[1]);
}

static void add_outputs(QfText *text, QfArena *arena, const QfScorecard *card) {
  size_t hidden = 0;
  QF_EACH (output, &card->outputs) {
    if (output < card->outputs.items + MAX_OUTPUTS || output == card->worst) {
      add_output(text, arena, card, output);
    } else {
      hidden++;
    }
  }
  if (hidden) qf_text_add(text, "\n--json has %zu more output%s.\n", hidden, qf_plural((int64_t)hidden));
}

static void add_layers(QfText *text, QfArena *arena, const QfComparison *comparison) {
  QfLayerRanking ranking = qf_rank_layers(arena, comparison);
  const QfAdvice *all = qf_advise(arena, comparison);
  size_t advice_bytes = 0, unsaid = 0;
  for (size_t i = 0; i < QF_MIN(ranking.count, QF_WORST_LAYERS); i++) {
    const QfLayerComparison *layer = ranking.items[i];
    const QfAdvice *advice = &all[layer - comparison->layers.items];
    if (!advice->cause && i) continue;
    if (!i)
      qf_text_add(text, "\nWorst of %zu layers, by the harm that each does to the outputs\n", comparison->layers.count);
    qf_text_add(text, "%2zu. %s '%s'\n    %s%.0f%% of the harm; own %s, so far %s; %s", i + 1,
                qf_printable(arena, layer->op), qf_short_name(arena, layer->name),
                layer->is_harm_measured ? "" : "about ", 100 * layer->harm_share, qf_decibels(arena, layer->own_sqnr),
                qf_decibels(arena, layer->total_sqnr), layer->type);
    if (layer->weights) qf_text_add(text, "; weights %s", layer->weights);
    qf_text_add(text, "\n");
    if (!advice->cause) continue;
    const char *command = qf_advice_command(arena, advice);
    advice_bytes += strlen(command);
    if (i && advice_bytes > MAX_ADVICE_BYTES) {
      unsaid++;
    } else {
      qf_text_add(text, "    %s\n    try: %s\n", advice->cause, command);
    }
  }
  if (unsaid) qf_text_add(text, "--html and --json have advice for %zu more of these.\n", unsaid);
}

void qf_comparison_add_text(QfText *text, const QfComparison *comparison) {
  QfArena arena = {0};
  qf_text_add(text, "Verdict: %s (%s on %zu sample%s)\n", qf_verdict_names[qf_verdict(&comparison->card)],
              qf_verdict_basis(&arena, comparison->card.worst), comparison->card.samples,
              qf_plural((int64_t)comparison->card.samples));
  qf_text_add(text, "Size:    ");
  qf_text_add_size(text, comparison->sizes[QF_ORIGINAL]);
  qf_text_add(text, " -> ");
  qf_text_add_size(text, comparison->sizes[QF_QUANTIZED]);
  qf_text_add(text, " (%.1f%%)\n", 100.0 * (double)comparison->sizes[1] / (double)comparison->sizes[0]);
  qf_text_add(text, "Latency: %.3g ms -> %.3g ms (median, one thread)\n", 1000 * comparison->seconds[0],
              1000 * comparison->seconds[1]);
  if (comparison->place.text)
    qf_text_add(text, "Ran:     %s; the layers are compared in LiteRT on the CPU\n", comparison->place.text);
  qf_card_add_metric(text, &comparison->card);
  add_outputs(text, &arena, &comparison->card);
  add_layers(text, &arena, comparison);
  qf_arena_free(&arena);
}
