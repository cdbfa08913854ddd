// A comparison as JSON, and as a page around that JSON.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands/compare_report.h"

enum { VERSION = 1, MAX_DECIBELS = 200 };

json_t *qf_json_decibels(double sqnr) {
  return isnan(sqnr) ? json_null() : json_real(fmax(-MAX_DECIBELS, fmin(MAX_DECIBELS, sqnr)));
}

static json_t *pair_json(const double values[QF_SIDES]) {
  if (isnan(values[QF_ORIGINAL])) return json_null();
  return json_pack("{so so}", "float", qf_json_number(values[0]), "quantized", qf_json_number(values[1]));
}

static json_t *range_json(double min, double max) { return isnan(min) ? json_null() : json_pack("[ff]", min, max); }

static json_t *model_json(const QfComparison *comparison, int side) {
  return json_pack("{so sI so}", "path", qf_json_string(comparison->names[side]), "bytes",
                   (json_int_t)comparison->sizes[side], "latency_ms", qf_json_number(1000 * comparison->seconds[side]));
}

static json_t *output_json(const QfOutputScore *output) {
  json_t *json = json_object();
  json_object_set_new(json, "signature", qf_json_string(output->signature));
  json_object_set_new(json, "name", qf_json_string(output->name));
  json_object_set_new(json, "sqnr_db", qf_json_decibels(output->score.sqnr));
  json_object_set_new(json, "cosine", qf_json_number(qf_difference_cosine(&output->difference)));
  json_object_set_new(json, "max_error", qf_json_number(output->difference.largest_error));
  json_object_set_new(json, "not_finite", json_integer((json_int_t)output->difference.lost));
  json_object_set_new(json, "top1_agreement", qf_json_number(output->top1_agreement));
  json_object_set_new(json, "accuracy", pair_json(output->accuracy));
  json_object_set_new(json, "perplexity", pair_json(output->perplexity));
  json_object_set_new(json, "kl_divergence", qf_json_number(output->kl_divergence));
  return json;
}

static json_t *layer_json(QfArena *arena, const QfLayerComparison *layer) {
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
  json_object_set_new(json, "clipped", qf_json_number(layer->clipped));
  json_object_set_new(json, "range_used", qf_json_number(layer->range_used));
  json_object_set_new(json, "scale", qf_json_number(layer->scale));
  json_object_set_new(json, "zero_point", isnan(layer->scale) ? json_null() : json_integer(layer->zero_point));
  json_object_set_new(json, "chosen_range", range_json(layer->least, layer->greatest));
  json_object_set_new(json, "range", range_json(layer->values.min, layer->values.max));
  json_object_set_new(json, "histogram", histogram);
  json_object_set_new(json, "advice", qf_json_string(qf_layer_advice(arena, layer)));
  return json;
}

json_t *qf_comparison_json(const QfComparison *comparison) {
  QfArena arena = {0};
  json_t *json = json_object(), *outputs = json_array(), *layers = json_array(), *worst = json_array();
  QF_EACH (output, &comparison->card.outputs) json_array_append_new(outputs, output_json(output));
  QF_EACH (layer, &comparison->layers) json_array_append_new(layers, layer_json(&arena, layer));
  QfLayerRanking ranking = qf_rank_layers(&arena, comparison);
  QF_EACH (layer, &ranking) json_array_append_new(worst, json_integer(*layer - comparison->layers.items));
  qf_arena_free(&arena);
  json_object_set_new(json, "version", json_integer(VERSION));
  json_object_set_new(json, "verdict", json_string(qf_verdict(comparison)));
  json_object_set_new(json, "sqnr_db", qf_json_decibels(comparison->card.score.sqnr));
  json_object_set_new(json, "samples", json_integer((json_int_t)comparison->card.samples));
  json_object_set_new(json, "layer_samples", json_integer((json_int_t)comparison->layer_samples));
  json_object_set_new(json, "float", model_json(comparison, QF_ORIGINAL));
  json_object_set_new(json, "quantized", model_json(comparison, QF_QUANTIZED));
  json_object_set_new(json, "outputs", outputs);
  json_object_set_new(json, "ranking", worst);
  json_object_set_new(json, "layers", layers);
  return json;
}

static const unsigned char page_bytes[] = {
#include "compare_page.html.inc"
    0};

void qf_comparison_add_page(QfText *page, const json_t *json) {
  static const char slot[] = "@COMPARISON@";
  const char *start = (const char *)page_bytes, *at = strstr(start, slot);
  qf_text_add_bytes(page, start, (size_t)(at - start));
  // With no '<' in it, no name can end the script element that holds the data.
  char *data = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(6));
  for (char *rest = data; rest;) {
    const char *piece = strsep(&rest, "<");
    qf_text_add(page, "%s%s", piece, rest ? "\\u003c" : "");
  }
  free(data);
  qf_text_add(page, "%s", at + strlen(slot));
}
