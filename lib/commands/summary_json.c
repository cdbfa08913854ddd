// The summary for programs: every decision.
#include "commands/score_report.h"
#include "commands/summary.h"

static json_t *known(int64_t number) { return number < 0 ? json_null() : json_integer(number); }

static json_t *decision_json(const QfDecision *decision) {
  static const char *const kinds[] = {
      [QF_WEIGHT_QUANTIZED] = "weight_quantized",
      [QF_WEIGHT_FLOAT] = "weight_float",
      [QF_WEIGHT_KEPT] = "weight_kept",
      [QF_OP_INTEGER] = "op_integer",
      [QF_OP_FLOAT] = "op_float",
      [QF_BREACH] = "breach",
      [QF_NOTE] = "note",
      [QF_CLEANED] = "cleaned",
      [QF_OP_REWRITTEN] = "op_rewritten",
      [QF_OP_ON_CPU] = "op_on_cpu",
  };
  json_t *object = json_object();
  json_object_set_new(object, "kind", json_string(kinds[decision->kind]));
  json_object_set_new(object, "op", qf_json_string(decision->op));
  json_object_set_new(object, "tensor", qf_json_string(decision->tensor));
  json_object_set_new(object, "subgraph", known(decision->subgraph));
  json_object_set_new(object, "index", known(decision->index));
  json_object_set_new(object, "elements", known(decision->elements));
  json_object_set_new(object, "format", qf_json_string(decision->format));
  json_object_set_new(object, "reason", qf_json_string(decision->reason));
  json_object_set_new(object, "detail", qf_json_string(decision->detail));
  return object;
}

json_t *qf_summary_json(const QfSummary *summary) {
  static const struct {
    const char *key;
    QfDecisionKind kind;
  } counts[] = {
      {"weights_quantized", QF_WEIGHT_QUANTIZED},
      {"weights_float", QF_WEIGHT_FLOAT},
      {"ops_integer", QF_OP_INTEGER},
      {"ops_float", QF_OP_FLOAT},
  };
  json_t *object = json_object(), *decisions = json_array();
  json_object_set_new(object, "input", qf_json_string(summary->input));
  json_object_set_new(object, "output", qf_json_string(summary->output));
  json_object_set_new(object, "scheme", json_string(summary->scheme));
  json_object_set_new(object, "target", json_string(summary->target->name));
  json_object_set_new(object, "ran_on", qf_json_string(summary->place.name));
  json_object_set_new(object, "input_bytes", json_integer((json_int_t)summary->input_bytes));
  json_object_set_new(object, "output_bytes", json_integer((json_int_t)summary->output_bytes));
  for (size_t i = 0; i < QF_COUNT(counts); i++)
    json_object_set_new(object, counts[i].key,
                        json_integer((json_int_t)qf_report_count(summary->report, counts[i].kind)));
  json_t *scores = summary->card ? json_object() : json_null();
  if (summary->card) qf_card_set_json(scores, summary->card);
  json_object_set_new(object, "sqnr_db", summary->card ? qf_json_decibels(summary->card->sqnr) : json_null());
  json_object_set_new(object, "scores", scores);
  if (summary->board.header) json_object_set_new(object, "header", qf_json_string(summary->board.header));
  if (summary->board.arena.bytes) {
    json_object_set_new(object, "flash_bytes", json_integer((json_int_t)summary->output_bytes));
    json_object_set_new(object, "arena_bytes", json_integer((json_int_t)summary->board.arena.bytes));
  }
  qf_account_add_json(&summary->samples, object);
  QF_EACH (decision, &summary->report->decisions) json_array_append_new(decisions, decision_json(decision));
  json_object_set_new(object, "decisions", decisions);
  return object;
}
