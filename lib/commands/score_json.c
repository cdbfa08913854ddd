// A scorecard as JSON.
#include <math.h>

#include "commands/score_report.h"

enum { MAX_DECIBELS = 200 };

json_t *qf_json_decibels(double sqnr) {
  return isnan(sqnr) ? json_null() : json_real(fmax(-MAX_DECIBELS, fmin(MAX_DECIBELS, sqnr)));
}

static json_t *pair_json(const double values[QF_SIDES]) {
  if (isnan(values[QF_ORIGINAL])) return json_null();
  return json_pack("{so so}", "float", qf_json_number(values[0]), "quantized", qf_json_number(values[1]));
}

static json_t *parts_json(const QfOutputParts *parts) {
  json_t *list = json_array();
  QF_EACH (part, parts) {
    json_array_append_new(list, json_pack("{si sI sI sI so}", "axis", part->axis, "first", (json_int_t)part->first,
                                          "last", (json_int_t)part->last, "count", (json_int_t)part->count, "sqnr_db",
                                          qf_json_decibels(part->sqnr)));
  }
  return list;
}

static json_t *output_json(const QfOutputScore *output) {
  json_t *json = json_object();
  const QfMeaning *meaning = output->meaning;
  json_object_set_new(json, "signature", qf_json_string(output->signature));
  json_object_set_new(json, "name", qf_json_string(output->name));
  json_object_set_new(json, "use", json_string(qf_output_use_names[meaning->use]));
  json_object_set_new(json, "use_assumed", json_boolean(!meaning->is_given));
  json_object_set_new(json, "use_evidence", qf_json_string(meaning->evidence));
  json_object_set_new(json, "language_model", json_boolean(meaning->is_language_model));
  json_object_set_new(json, "verdict", json_string(qf_verdict_names[output->verdict]));
  json_object_set_new(json, "score_db", qf_json_decibels(output->score));
  json_object_set_new(json, "agreement", qf_json_number(1 - output->costs[QF_CHANGED_SHARE].value));
  json_object_set_new(json, "parts", parts_json(&output->parts));
  json_object_set_new(json, "sqnr_db", qf_json_decibels(output->sqnr));
  json_object_set_new(json, "cosine", qf_json_number(qf_difference_cosine(&output->difference)));
  json_object_set_new(json, "max_error", qf_json_number(output->difference.largest_error));
  json_object_set_new(json, "not_finite", json_integer((json_int_t)output->difference.lost));
  json_object_set_new(json, "top1_agreement", qf_json_number(output->top1_agreement));
  json_object_set_new(json, "accuracy", pair_json(output->accuracy));
  json_object_set_new(json, "perplexity", pair_json(output->perplexity));
  json_object_set_new(json, "kl_divergence", qf_json_number(output->kl_divergence));
  return json;
}

static double highest_cost(const QfScorecard *card, QfCostKind kind) {
  const QfOutputScore *output = qf_costliest_output(card, kind);
  return output ? output->costs[kind].value : NAN;
}

void qf_card_set_figures(json_t *object, const QfScorecard *card) {
  json_object_set_new(object, "samples", json_integer((json_int_t)card->samples));
  json_object_set_new(object, "sqnr_db", qf_json_decibels(card->sqnr));
  json_object_set_new(object, "score_db", qf_json_decibels(card->score));
  json_object_set_new(object, "agreement", qf_json_number(1 - highest_cost(card, QF_CHANGED_SHARE)));
  json_object_set_new(object, "kl_divergence", qf_json_number(highest_cost(card, QF_DIVERGENCE)));
  json_object_set_new(object, "accuracy_drop", qf_json_number(highest_cost(card, QF_ACCURACY_DROP)));
  json_object_set_new(object, "metric", pair_json(card->metric));
}

void qf_card_set_json(json_t *object, const QfScorecard *card) {
  json_t *outputs = json_array();
  QF_EACH (output, &card->outputs) json_array_append_new(outputs, output_json(output));
  json_object_set_new(object, "verdict", json_string(qf_verdict_names[qf_verdict(card)]));
  qf_card_set_figures(object, card);
  json_object_set_new(object, "outputs", outputs);
}
