// A comparison for the terminal.
#include <math.h>
#include <string.h>

#include "commands/compare_report.h"

enum { MAX_OUTPUTS = 8, MAX_LAYERS = 5, MAX_NAME = 72 };

const char *qf_decibels(QfArena *arena, double sqnr) {
  return sqnr == INFINITY ? "exact" : isfinite(sqnr) ? qf_arena_format(arena, "%.1f dB", sqnr) : "no signal";
}

// Converters put what tells a tensor from its neighbours at the end of its name.
const char *qf_short_name(QfArena *arena, const char *name) {
  size_t length = strlen(name);
  if (length <= MAX_NAME) return qf_printable(arena, name);
  const char *tail = name + length - (MAX_NAME - 3);
  while ((*tail & 0xc0) == 0x80) tail++;
  return qf_arena_format(arena, "...%s", qf_printable(arena, tail));
}

static void add_output(QfText *text, QfArena *arena, const QfOutputScore *output, bool with_signature) {
  const QfDifference *difference = &output->difference;
  qf_text_add(text, "\nOutput '%s%s%s'\n", with_signature ? qf_printable(arena, output->signature) : "",
              with_signature ? "/" : "", qf_short_name(arena, output->name));
  if (difference->lost) {
    qf_text_add(text, "  %.0f of %.0f values are no longer finite", difference->lost,
                difference->lost + difference->count);
  } else {
    qf_text_add(text, "  SQNR %s, cosine %.5f, largest error %.3g", qf_decibels(arena, output->score.sqnr),
                qf_difference_cosine(difference), difference->largest_error);
  }
  if (!isnan(output->top1_agreement)) qf_text_add(text, ", top-1 agreement %.1f%%", 100 * output->top1_agreement);
  qf_text_add(text, "\n");
  if (!isnan(output->accuracy[0])) {
    qf_text_add(text, "  accuracy %.1f%% -> %.1f%%\n", 100 * output->accuracy[0], 100 * output->accuracy[1]);
  }
  if (!isnan(output->kl_divergence)) {
    qf_text_add(text, "  perplexity %.2f -> %.2f, KL divergence %.3g\n", output->perplexity[0], output->perplexity[1],
                output->kl_divergence);
  }
}

static void add_outputs(QfText *text, QfArena *arena, const QfComparison *comparison) {
  const QfOutputScore *first = comparison->card.outputs.items, *worst = comparison->card.worst;
  bool with_signature = false;
  QF_EACH (output, &comparison->card.outputs) with_signature |= strcmp(output->signature, first->signature) != 0;
  size_t hidden = 0;
  QF_EACH (output, &comparison->card.outputs) {
    if (output < first + MAX_OUTPUTS || output == worst) {
      add_output(text, arena, output, with_signature);
    } else {
      hidden++;
    }
  }
  if (hidden) qf_text_add(text, "\n--json has %zu more output%s.\n", hidden, qf_plural((int64_t)hidden));
}

static void add_layers(QfText *text, QfArena *arena, const QfComparison *comparison) {
  QfLayerRanking ranking = qf_rank_layers(arena, comparison);
  for (size_t i = 0; i < QF_MIN(ranking.count, MAX_LAYERS); i++) {
    const QfLayerComparison *layer = ranking.items[i];
    const char *advice = qf_layer_advice(arena, layer);
    if (!advice && i) break;
    if (!i) qf_text_add(text, "\nWorst of %zu layers, by the error that each adds itself\n", comparison->layers.count);
    qf_text_add(text, "%2zu. %s '%s'\n    own %s, so far %s; %s", i + 1, qf_printable(arena, layer->op),
                qf_short_name(arena, layer->name), qf_decibels(arena, layer->own_sqnr),
                qf_decibels(arena, layer->total_sqnr), layer->type);
    if (!isnan(layer->clipped)) {
      qf_text_add(text, ", %.2f%% clipped, %.0f%% of the range used", 100 * layer->clipped, 100 * layer->range_used);
    }
    if (layer->weights) qf_text_add(text, "; weights %s", layer->weights);
    qf_text_add(text, "\n");
    if (advice) qf_text_add(text, "    %s\n", advice);
  }
}

void qf_comparison_add_text(QfText *text, const QfComparison *comparison) {
  QfArena arena = {0};
  qf_text_add(text, "Verdict: %s (%s on %zu sample%s)\n", qf_verdict(comparison),
              qf_decibels(&arena, comparison->card.score.sqnr), comparison->card.samples,
              qf_plural((int64_t)comparison->card.samples));
  qf_text_add(text, "Size:    ");
  qf_text_add_size(text, comparison->sizes[QF_ORIGINAL]);
  qf_text_add(text, " -> ");
  qf_text_add_size(text, comparison->sizes[QF_QUANTIZED]);
  qf_text_add(text, " (%.1f%%)\n", 100.0 * (double)comparison->sizes[1] / (double)comparison->sizes[0]);
  qf_text_add(text, "Latency: %.3g ms -> %.3g ms (median, one thread)\n", 1000 * comparison->seconds[0],
              1000 * comparison->seconds[1]);
  add_outputs(text, &arena, comparison);
  add_layers(text, &arena, comparison);
  qf_arena_free(&arena);
}
