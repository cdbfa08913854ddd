// The likely cause of a layer's error, and the flags of `quantize` that mend it.
#include "compare/advice.h"

#include <math.h>
#include <string.h>

#include "recipe/recipe.h"

// In dB.
enum { HARMLESS_FROM = 45, SAME_SIZE_WITHIN = 4, BEYOND_ROUNDING_BELOW = 18, MISFIT_BELOW = 25 };
#define LITTLE_OF_RANGE 0.3
#define HARMLESS_BESIDE_WORST 0.05
// Of the layers that one piece of advice names.
enum { MAX_NAMED = 16, MIN_MISFITS = 3 };

typedef struct {
  QfArena *arena;
  const QfComparison *comparison;
  bool samples_misfit;  // So many ranges are wrong that the calibration must have seen other data.
} Adviser;

typedef QF_VEC(const QfLayerComparison *) Layers;

static bool is_printable(QfArena *arena, const char *name) { return !strcmp(name, qf_printable(arena, name)); }

static QfAdvice with_flag(QfArena *arena, QfAdvice advice, const char *flag, const char *value) {
  QF_PUSH(arena, &advice.flags, flag);
  if (value) QF_PUSH(arena, &advice.flags, value);
  return advice;
}

// The layer and those that hold the same values: with `and_readers`, also those that then compute with them.
static Layers downstream(const Adviser *adviser, const QfLayerComparison *layer, bool and_readers) {
  Layers layers = {0};
  QF_PUSH(adviser->arena, &layers, layer);
  for (size_t i = 0; i < layers.count; i++) {
    if (i && !layers.items[i]->only_moves) continue;
    QF_EACH (number, &layers.items[i]->readers) {
      const QfLayerComparison *reader = &adviser->comparison->layers.items[*number];
      bool is_taken =
          layers.count < MAX_NAMED && (and_readers || (reader->only_moves && reader->scale == layer->scale));
      QF_EACH (known, &layers) is_taken &= *known != reader;
      if (is_taken) QF_PUSH(adviser->arena, &layers, reader);
    }
  }
  return layers;
}

// An op without a name can be picked only by its type.
static QfAdvice skip(const Adviser *adviser, Layers layers, const char *cause) {
  QfArena *arena = adviser->arena;
  QfAdvice advice = {.cause = cause};
  QfStrings names = {0};
  QF_EACH (layer, &layers) {
    QF_EACH (op, &(*layer)->float_ops) {
      if (*op->name) {
        QF_PUSH(arena, &names, op->name);
      } else if (!advice.flags.count || strcmp(advice.flags.items[advice.flags.count - 1], op->op) != 0) {
        advice = with_flag(arena, advice, "--skip-op", op->op);
      }
    }
  }
  if (names.count) return with_flag(arena, advice, "--skip", qf_pattern_of_names(arena, names.items, names.count));
  return advice.flags.count ? advice : with_flag(arena, advice, "--scheme", "int16x8");
}

static QfAdvice skip_layer(const Adviser *adviser, const QfLayerComparison *layer, const char *cause) {
  return skip(adviser, (Layers){&layer, 1, 1}, cause);
}

// A tensor is rounded as long as an integer op makes it or reads it.
static QfAdvice skip_tensor(const Adviser *adviser, const QfLayerComparison *layer, const char *cause) {
  return skip(adviser, downstream(adviser, layer, true), cause);
}

static bool takes_range(QfArena *arena, const QfLayerComparison *layer) {
  return *layer->name && !layer->is_rescaled && layer->needed.min < layer->needed.max &&
         is_printable(arena, layer->name) && !(strchr(layer->name, '"') && strchr(layer->name, '\''));
}

static QfAdvice mend_range(const Adviser *adviser, const QfLayerComparison *layer, const char *cause) {
  QfArena *arena = adviser->arena;
  const char *data = adviser->comparison->data;
  // A rescaled tensor's range cannot have been set by hand.
  if ((adviser->samples_misfit || layer->is_rescaled) && data && is_printable(arena, data)) {
    cause = qf_arena_format(arena, "%s, so it was calibrated on samples unlike these", cause);
    return with_flag(arena, (QfAdvice){.cause = cause}, "--calibration", data);
  }
  if (!takes_range(arena, layer)) return skip_tensor(adviser, layer, cause);
  QfAdvice advice = {.cause = cause};
  Layers layers = downstream(adviser, layer, false);
  const char *last = "";
  QF_EACH (item, &layers) {
    const QfLayerComparison *each = *item;
    if (!takes_range(arena, each) || !strcmp(each->name, last)) continue;
    advice = with_flag(arena, advice, "--range",
                       qf_arena_format(arena, "%s=%.4g:%.4g", last = each->name, each->needed.min, each->needed.max));
  }
  return advice;
}

// Whether a cause that alone would give `sqnr` makes up much of the layer's error.
static bool explains(const QfLayerComparison *layer, double sqnr) { return sqnr < layer->own_sqnr + SAME_SIZE_WITHIN; }

// The best range clips a little, but loses more to rounding.
static bool is_clipped(const QfLayerComparison *layer) {
  return explains(layer, layer->clipping_sqnr) && layer->clipping_sqnr < layer->rounding_sqnr;
}

static bool wastes_range(const QfLayerComparison *layer) {
  return explains(layer, layer->rounding_sqnr) && layer->range_used < LITTLE_OF_RANGE;
}

static QfAdvice advise_on_step(const Adviser *adviser, const QfLayerComparison *layer) {
  QfArena *arena = adviser->arena;
  const char *output = layer->sigmoid_output;
  bool is_cut = layer->needed.min > layer->values.min || layer->needed.max < layer->values.max;
  if (output && is_cut && wastes_range(layer) && *output && is_printable(arena, output)) {
    return with_flag(arena, (QfAdvice){.cause = "its range is spent on logits that a sigmoid cannot tell apart"},
                     "--output-use", qf_arena_format(arena, "%s=sigmoid", output));
  }
  if (!wastes_range(layer))
    return skip_tensor(adviser, layer, "rounding its result costs this: its step is coarse for the values that matter");
  Layers copies = downstream(adviser, layer, false);
  QF_EACH (copy, &copies) {
    if ((*copy)->range_used >= LITTLE_OF_RANGE)
      return skip_tensor(adviser, layer, "it shares its scale with far larger values");
  }
  if (layer->shares_scale)
    return skip_tensor(adviser, layer, "its kernel keeps the input's scale, which is too coarse for its result");
  return mend_range(adviser, layer,
                    qf_arena_format(arena, "its values use %.2g%% of the integer range", 100 * layer->range_used));
}

static QfAdvice advise_on_weights(const Adviser *adviser, const QfLayerComparison *layer) {
  QfArena *arena = adviser->arena;
  if (layer->could_scale_channels)
    return with_flag(arena, (QfAdvice){.cause = "its weights share one scale"}, "--per-tensor=false", NULL);
  if (layer->weight_bits < 8)
    return skip_layer(adviser, layer,
                      qf_arena_format(arena, "%d bits are too few for its weights", layer->weight_bits));
  const char *cause = layer->is_hybrid      ? "it rounds its input as it runs, besides its weights"
                      : layer->rounds_input ? "rounding its input and its weights costs this"
                      : layer->own_sqnr < BEYOND_ROUNDING_BELOW
                          ? "this is more than rounding its weights should cost, so check its scales"
                          : "rounding its weights costs this";
  return skip_layer(adviser, layer, cause);
}

static QfAdvice advise(const Adviser *adviser, const QfLayerComparison *layer) {
  if (is_clipped(layer)) {
    return mend_range(adviser, layer,
                      qf_arena_format(adviser->arena, "%.2g%% of its values are clipped", 100 * layer->clipped));
  }
  if (explains(layer, layer->rounding_sqnr)) return advise_on_step(adviser, layer);
  if (layer->own_sqnr == -INFINITY)
    return skip_layer(adviser, layer, "it gives values that are not finite, or noise where there are zeros");
  if (layer->is_conversion) return skip_tensor(adviser, layer, "earlier errors push its values out of its range");
  if (layer->weights) return advise_on_weights(adviser, layer);
  return skip_layer(adviser, layer, "its integer kernel or a constant operand is imprecise here");
}

static bool samples_misfit(const QfComparison *comparison) {
  size_t integers = 0, misfits = 0;
  QF_EACH (layer, &comparison->layers) {
    if (isnan(layer->scale) || layer->shares_scale) continue;
    integers++;
    misfits += layer->clipping_sqnr < MISFIT_BELOW ||
               (layer->range_used < LITTLE_OF_RANGE && layer->rounding_sqnr < MISFIT_BELOW);
  }
  return misfits >= MIN_MISFITS && 2 * misfits > integers;
}

const QfAdvice *qf_advise(QfArena *arena, const QfComparison *comparison) {
  Adviser adviser = {arena, comparison, samples_misfit(comparison)};
  QfAdvice *all = QF_NEW(arena, QfAdvice, comparison->layers.count);
  bool is_good = qf_verdict(&comparison->card) == QF_GOOD;
  double worst = 0;
  QF_EACH (layer, &comparison->layers) worst = fmax(worst, layer->harm);
  for (size_t i = 0; i < comparison->layers.count; i++) {
    const QfLayerComparison *layer = &comparison->layers.items[i];
    if (layer->harm > HARMLESS_BESIDE_WORST * worst && (layer->own_sqnr < HARMLESS_FROM || !is_good))
      all[i] = advise(&adviser, layer);
  }
  return all;
}

const char *qf_advice_command(QfArena *arena, const QfAdvice *advice) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./";
  QfText text = {0};
  QF_EACH (word, &advice->flags) {
    const char *quote = (*word)[strspn(*word, plain)] ? "'" : "";
    qf_text_add(&text, "%s%s", text.size ? " " : "", quote);
    for (const char *c = *word; *c; c++) qf_text_add(&text, "%.*s", *c == '\'' ? 4 : 1, *c == '\'' ? "'\\''" : c);
    qf_text_add(&text, "%s", quote);
  }
  return qf_text_move_to(&text, arena);
}
