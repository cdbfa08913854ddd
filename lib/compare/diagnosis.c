// What a comparison means: the verdict, the layers to blame, and what to try for each.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/compare.h"

// In dB.
enum {
  USUAL_FROM = 35,
  GOOD_FROM = 20,
  BROKEN_BELOW = 10,
  HARMLESS_FROM = 45,
  SAME_SIZE_WITHIN = 4,
  BEYOND_ROUNDING_BELOW = 18
};
#define LITTLE_OF_RANGE 0.3

const char *qf_verdict(const QfComparison *comparison) {
  double sqnr = comparison->card.score.sqnr;
  return sqnr >= GOOD_FROM ? "good" : sqnr >= BROKEN_BELOW ? "degraded" : "broken";
}

static int compare_own_error(const void *a, const void *b) {
  const QfLayerComparison *first = *(const QfLayerComparison *const *)a, *second = *(const QfLayerComparison *const *)b;
  if (first->own_sqnr != second->own_sqnr) return first->own_sqnr < second->own_sqnr ? -1 : 1;
  return (first > second) - (first < second);
}

QfLayerRanking qf_rank_layers(QfArena *arena, const QfComparison *comparison) {
  QfLayerRanking ranking = {0};
  QF_EACH (layer, &comparison->layers) {
    if (layer->own_sqnr < INFINITY) QF_PUSH(arena, &ranking, layer);
  }
  if (ranking.count) qsort((void *)ranking.items, ranking.count, sizeof *ranking.items, compare_own_error);
  return ranking;
}

// Whether a cause that alone would give `sqnr` makes up much of the layer's error.
static bool explains(const QfLayerComparison *layer, double sqnr) { return sqnr < layer->own_sqnr + SAME_SIZE_WITHIN; }

// --range takes a float model's tensor, which a rescaled one is not.
static const char *range_remedy(QfArena *arena, const QfLayerComparison *layer) {
  if (layer->is_rescaled) return "calibrate on samples like these";
  return qf_arena_format(arena, "calibrate on samples like these, or give it --range NAME=%.4g:%.4g", layer->values.min,
                         layer->values.max);
}

static const char *activation_advice(QfArena *arena, const QfLayerComparison *layer) {
  if (explains(layer, layer->clipping_sqnr)) {
    return qf_arena_format(arena, "%.2g%% of its values are clipped: %s", 100 * layer->clipped,
                           range_remedy(arena, layer));
  }
  if (!explains(layer, layer->rounding_sqnr)) return NULL;
  if (layer->range_used < LITTLE_OF_RANGE && layer->shares_scale) {
    return "its kernel keeps the input's scale, which is too coarse for its result: --skip it, or try --scheme int16x8";
  }
  if (layer->range_used < LITTLE_OF_RANGE) {
    return qf_arena_format(arena, "its values use %.2g%% of the integer range: %s", 100 * layer->range_used,
                           range_remedy(arena, layer));
  }
  if (layer->rounding_sqnr >= USUAL_FROM)
    return "this is the usual cost of rounding its result: only more bits would help";
  if (strcmp(layer->type, "int16") == 0) return "even 16 bits are too coarse for its outliers: --skip it";
  return "its step is coarse, since most values are far smaller than its largest: try --scheme int16x8, or let "
         "`quantfold tune` raise it";
}

static const char *weight_advice(QfArena *arena, const QfLayerComparison *layer) {
  // By width, since another tool may have used a format that we do not write.
  static const char *const widths[] = {"no", "one", "two", "three", "four", "five", "six", "seven"};
  if ((size_t)layer->weight_bits < QF_COUNT(widths)) {
    return qf_arena_format(
        arena, "%s bits are too few for its weights: quantize with --calibration, or let `quantfold tune` raise it",
        widths[layer->weight_bits]);
  }
  if (layer->has_one_weight_scale) return "its weights share one scale: use per-channel scales, or --skip it";
  if (layer->is_hybrid) return "it rounds its input as it runs: try --scheme weight-int8, or --skip it";
  if (layer->rounds_input) {
    return "rounding its input and its weights costs this: try --scheme int16x8, or let `quantfold tune` raise it";
  }
  if (layer->own_sqnr < BEYOND_ROUNDING_BELOW) {
    return "this is more than rounding its weights should cost: check its scales with `quantfold inspect`, or --skip "
           "it";
  }
  return "rounding its weights costs this: --skip it, or let `quantfold tune` choose";
}

static const char *cause_and_remedy(QfArena *arena, const QfLayerComparison *layer) {
  const char *advice = activation_advice(arena, layer);
  if (advice) return advice;
  if (layer->own_sqnr == -INFINITY)
    return "it gives values that are not finite, or noise where there are zeros: --skip it";
  if (layer->is_conversion)
    return "earlier errors push its values out of its range: widen it with --range, or mend the layers before it";
  if (layer->weights) return weight_advice(arena, layer);
  return "its integer kernel or a constant operand is imprecise here: --skip it, or let `quantfold tune` raise it";
}

const char *qf_layer_advice(QfArena *arena, const QfLayerComparison *layer) {
  if (!(layer->own_sqnr < HARMLESS_FROM)) return NULL;
  const char *advice = cause_and_remedy(arena, layer);
  if (!layer->is_rescaled || !strstr(advice, "--skip")) return advice;
  return qf_arena_format(arena, "%s (--skip takes its name without '/scaled')", advice);
}
