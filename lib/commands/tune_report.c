// The result of `tune` as text and as JSON.
#include "commands/tune_report.h"

#include <math.h>

#include "recipe/file.h"

enum { VERSION = 1, MAX_LISTED = 12 };

static void add_scores(QfText *text, QfArena *arena, const QfTuned *tuned) {
  const QfScorecard *card = &tuned->cards[QF_SEARCH_SAMPLES], *held_out = &tuned->cards[QF_HELD_OUT_SAMPLES];
  qf_text_add(text, "%s: %s on %zu sample%s", tuned->is_met ? "Budget met" : "Budget not met; the best model",
              qf_decibels(arena, card->sqnr), card->samples, qf_plural((int64_t)card->samples));
  if (held_out->samples)
    qf_text_add(text, ", %s on %zu held out", qf_decibels(arena, held_out->sqnr), held_out->samples);
  qf_text_add(text, "\nVerdict: %s\n", qf_verdict_names[qf_verdict(card)]);
  qf_card_add_readings(text, card, "  ");
  const QfOutputScore *labelled = qf_costliest_output(card, QF_ACCURACY_DROP);
  if (labelled)
    qf_text_add(text, "  accuracy %.1f%% -> %.1f%%\n", 100 * labelled->accuracy[0], 100 * labelled->accuracy[1]);
  qf_card_add_metric(text, card);
}

static void add_raised(QfText *text, QfArena *arena, const QfRaisedGroup *raised) {
  size_t others = raised->group->ops.count - 1;
  qf_text_add(text, "  %-12s  ", qf_scheme_names[raised->scheme]);
  if (isfinite(raised->sqnr)) qf_text_add(text, "about %.0f dB alone  ", raised->sqnr);
  qf_text_add(text, "%s", qf_printable(arena, raised->group->op));
  if (others) qf_text_add(text, " and %zu more op%s", others, qf_plural((int64_t)others));
  qf_text_add(text, " '%s'\n", qf_short_name(arena, raised->group->name));
}

void qf_tuned_add_text(QfText *text, const QfTuned *tuned) {
  QfArena arena = {0};
  add_scores(text, &arena, tuned);
  qf_text_add(text, "Raised %zu of %zu layer%s above %s, in %zu trial%s\n", tuned->raised.count, tuned->group_count,
              qf_plural((int64_t)tuned->group_count), qf_scheme_names[tuned->recipe.fallback.scheme], tuned->trials,
              qf_plural((int64_t)tuned->trials));
  size_t count = tuned->is_met ? tuned->raised.count : 0;
  for (size_t i = 0; i < QF_MIN(count, MAX_LISTED); i++) add_raised(text, &arena, &tuned->raised.items[i]);
  if (count > MAX_LISTED) qf_text_add(text, "  and %zu more\n", count - MAX_LISTED);
  qf_arena_free(&arena);
}

static json_t *raised_json(const QfTuned *tuned) {
  json_t *list = json_array();
  QF_EACH (raised, &tuned->raised) {
    json_array_append_new(
        list, json_pack("{so so sI ss so}", "name", qf_json_string(raised->group->name), "op",
                        qf_json_string(raised->group->op), "ops", (json_int_t)raised->group->ops.count, "scheme",
                        qf_scheme_names[raised->scheme], "alone_sqnr_db", qf_json_decibels(raised->sqnr)));
  }
  return list;
}

static json_t *curve_json(const QfTuned *tuned) {
  json_t *list = json_array();
  QF_EACH (point, &tuned->curve) {
    json_t *json = json_pack("{sI sI sb}", "bytes", (json_int_t)point->size, "raised", (json_int_t)point->raised,
                             "chosen", point->is_chosen);
    qf_card_set_figures(json, &point->card);
    json_array_append_new(list, json);
  }
  return list;
}

// Each limit has the key and the unit of the figure that it limits.
static json_t *budget_json(const QfTuning *tuning, const QfTuned *tuned) {
  const double *limits = tuning->budget.limits;
  double least_metric = tuned->cards[QF_SEARCH_SAMPLES].metric[QF_ORIGINAL] - tuning->budget.max_metric_drop;
  return json_pack("{so so so so so so}", "sqnr_db", qf_json_number(limits[QF_NOISE_RATIO]), "agreement",
                   qf_json_number(limits[QF_CHANGED_SHARE] / 100), "kl_divergence",
                   qf_json_number(limits[QF_DIVERGENCE]), "accuracy_drop",
                   qf_json_number(limits[QF_ACCURACY_DROP] / 100), "metric", qf_json_number(least_metric), "bytes",
                   tuning->max_size ? json_integer((json_int_t)tuning->max_size) : json_null());
}

json_t *qf_tuned_json(const QfTuning *tuning, const QfTuned *tuned) {
  const QfScorecard *card = &tuned->cards[QF_SEARCH_SAMPLES], *held_out = &tuned->cards[QF_HELD_OUT_SAMPLES];
  json_t *json = json_object(), *scores = json_object();
  qf_card_set_json(scores, card);
  json_object_set_new(json, "version", json_integer(VERSION));
  json_object_set_new(json, "model", qf_json_string(tuning->original.name));
  json_object_set_new(json, "met", json_boolean(tuned->is_met));
  json_object_set_new(json, "budget", budget_json(tuning, tuned));
  json_object_set_new(json, "bytes", json_integer((json_int_t)tuned->size));
  json_object_set_new(json, "search_sqnr_db", qf_json_decibels(card->sqnr));
  json_object_set_new(json, "search_samples", json_integer((json_int_t)card->samples));
  json_object_set_new(json, "held_out_sqnr_db", qf_json_decibels(held_out->samples ? held_out->sqnr : NAN));
  json_object_set_new(json, "held_out_samples", json_integer((json_int_t)held_out->samples));
  json_object_set_new(json, "scores", scores);
  json_object_set_new(json, "layers", json_integer((json_int_t)tuned->group_count));
  json_object_set_new(json, "trials", json_integer((json_int_t)tuned->trials));
  json_object_set_new(json, "curve", curve_json(tuned));
  json_object_set_new(json, "raised", raised_json(tuned));
  json_object_set_new(json, "recipe", qf_recipe_to_json(&tuned->recipe));
  return json;
}
