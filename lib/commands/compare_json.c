// A comparison as JSON.
#include <math.h>

#include "commands/compare_report.h"
#include "compare/advice.h"

enum { VERSION = 1 };

static json_t *range_json(double min, double max) { return isnan(min) ? json_null() : json_pack("[ff]", min, max); }

static json_t *model_json(const QfComparison *comparison, int side) {
  return json_pack("{so sI so}", "path", qf_json_string(comparison->names[side]), "bytes",
                   (json_int_t)comparison->sizes[side], "latency_ms", qf_json_number(1000 * comparison->seconds[side]));
}

static void set_advice(QfArena *arena, json_t *json, const QfAdvice *advice) {
  json_t *flags = json_array();
  QF_EACH (word, &advice->flags) json_array_append_new(flags, qf_json_string(*word));
  const char *command = advice->cause ? qf_advice_command(arena, advice) : NULL;
  json_object_set_new(json, "advice",
                      qf_json_string(command ? qf_arena_format(arena, "%s: %s", advice->cause, command) : NULL));
  json_object_set_new(json, "cause", qf_json_string(advice->cause));
  json_object_set_new(json, "flags", flags);
}

static json_t *layer_json(QfArena *arena, const QfLayerComparison *layer, const QfAdvice *advice) {
  json_t *json = json_object(), *histogram = json_array();
  for (int i = 0; i < QF_HISTOGRAM_BINS; i++)
    json_array_append_new(histogram, json_integer(llround(layer->histogram[i])));
  json_object_set_new(json, "name", qf_json_string(layer->name));
  json_object_set_new(json, "op", qf_json_string(layer->op));
  json_object_set_new(json, "subgraph", json_integer(layer->subgraph));
  json_object_set_new(json, "tensor", json_integer(layer->index));
  json_object_set_new(json, "type", qf_json_string(layer->type));
  json_object_set_new(json, "weights", qf_json_string(layer->weights));
  json_object_set_new(json, "total_sqnr_db", qf_json_decibels(layer->total_sqnr));
  json_object_set_new(json, "own_sqnr_db", qf_json_decibels(layer->own_sqnr));
  json_object_set_new(json, "harm_share", qf_json_number(layer->harm_share));
  json_object_set_new(json, "harm_measured", json_boolean(layer->is_harm_measured));
  json_object_set_new(json, "clipped", qf_json_number(layer->clipped));
  json_object_set_new(json, "range_used", qf_json_number(layer->range_used));
  json_object_set_new(json, "scale", qf_json_number(layer->scale));
  json_object_set_new(json, "zero_point", isnan(layer->scale) ? json_null() : json_integer(layer->zero_point));
  json_object_set_new(json, "chosen_range", range_json(layer->least, layer->greatest));
  json_object_set_new(json, "range", range_json(layer->values.min, layer->values.max));
  json_object_set_new(json, "histogram", histogram);
  set_advice(arena, json, advice);
  return json;
}

json_t *qf_comparison_json(const QfComparison *comparison) {
  QfArena arena = {0};
  json_t *json = json_object(), *layers = json_array(), *worst = json_array();
  const QfAdvice *advice = qf_advise(&arena, comparison);
  QF_EACH (layer, &comparison->layers) json_array_append_new(layers, layer_json(&arena, layer, advice++));
  QfLayerRanking ranking = qf_rank_layers(&arena, comparison);
  QF_EACH (layer, &ranking) json_array_append_new(worst, json_integer(*layer - comparison->layers.items));
  qf_arena_free(&arena);
  json_object_set_new(json, "version", json_integer(VERSION));
  qf_card_set_json(json, &comparison->card);
  json_object_set_new(json, "ran_on", json_string(comparison->place.name));
  json_object_set_new(json, "layer_samples", json_integer((json_int_t)comparison->layer_samples));
  json_object_set_new(json, "float", model_json(comparison, QF_ORIGINAL));
  json_object_set_new(json, "quantized", model_json(comparison, QF_QUANTIZED));
  json_object_set_new(json, "ranking", worst);
  json_object_set_new(json, "layers", layers);
  return json;
}
