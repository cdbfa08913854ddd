// The one scorer: pairs the outputs of two models, and keeps a tally of each.
#include "score/scorer.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "execute/token_source.h"
#include "score/tally.h"

typedef struct {
  QfOutputRows rows[QF_SIDES];
  QfSampleTally *tallies;  // Of the sample that it is on.
} Lane;

// Tallies are by entry and position, with `width` places for each entry.
struct QfScorer {
  QfArena arena;
  QfScorerSetup setup;
  size_t width, tally_count;
  size_t *quantized_positions;  // For each tally.
  size_t labels_per_sample;
  Lane *lanes;
  QfKeptOutputs *kept[QF_SIDES];  // For the metric; NULL without one.

  pthread_mutex_t lock;  // Of the arena and all below.
  QfTally *tallies;
  size_t samples;
};

static const QfEntry *find_entry(const QfInterface *interface, const char *name) {
  for (size_t i = 0; i < interface->entry_count; i++) {
    if (interface->entry_count == 1 || strcmp(interface->entries[i].name, name) == 0) return &interface->entries[i];
  }
  return NULL;
}

// Other tools rename the tensors of a model that has no signature, but keep their order.
static size_t find_output(const QfEntry *entry, const char *name, size_t position) {
  if (strcmp(entry->outputs[position].name, name) == 0) return position;
  for (size_t i = 0; i < entry->output_count; i++) {
    if (strcmp(entry->outputs[i].name, name) == 0) return i;
  }
  return position;
}

static QfStatus match_outputs(QfScorer *scorer, const QfInterface *original, const QfInterface *quantized) {
  scorer->quantized_positions = QF_NEW(&scorer->arena, size_t, scorer->tally_count);
  for (size_t e = 0; e < original->entry_count; e++) {
    const QfEntry *entry = &original->entries[e], *match = find_entry(quantized, entry->name);
    if (!match || original->entry_count != quantized->entry_count) return qf_error("their signatures differ");
    if (match->input_count != entry->input_count || match->output_count != entry->output_count) {
      return qf_error("one has %zu inputs and %zu outputs, the other %zu and %zu", entry->input_count,
                      entry->output_count, match->input_count, match->output_count);
    }
    for (size_t i = 0; i < entry->output_count; i++)
      scorer->quantized_positions[e * scorer->width + i] = find_output(match, entry->outputs[i].name, i);
  }
  return QF_OK;
}

QfStatus qf_scorer_create(const QfScorerSetup *setup, QfScorer **out_scorer) {
  QfScorer *scorer = *out_scorer = qf_alloc(1, sizeof *scorer);
  *scorer = (QfScorer){.setup = *setup, .lock = PTHREAD_MUTEX_INITIALIZER};
  const QfInterface *original = setup->interfaces[QF_ORIGINAL], *quantized = setup->interfaces[QF_QUANTIZED];
  for (size_t e = 0; e < original->entry_count; e++)
    scorer->width = QF_MAX(scorer->width, original->entries[e].output_count);
  scorer->tally_count = original->entry_count * scorer->width;
  scorer->tallies = QF_NEW(&scorer->arena, QfTally, scorer->tally_count);
  for (size_t i = 0; i < scorer->tally_count; i++) {
    static const QfMeaning plain = {0};
    size_t entry = i / scorer->width, position = i % scorer->width;
    bool is_known = setup->scoring.meanings && position < original->entries[entry].output_count;
    scorer->tallies[i].meaning = is_known ? &setup->scoring.meanings[entry][position] : &plain;
  }
  for (int side = 0; side < QF_SIDES && setup->scoring.metric; side++) scorer->kept[side] = qf_kept_outputs_create();
  scorer->lanes = QF_NEW(&scorer->arena, Lane, setup->lanes);
  for (size_t i = 0; i < setup->lanes; i++)
    scorer->lanes[i].tallies = QF_NEW(&scorer->arena, QfSampleTally, scorer->tally_count);
  if (quantized) {
    QF_TRY(qf_status_within(match_outputs(scorer, original, quantized), "%s is not a form of %s",
                            setup->names[QF_QUANTIZED], setup->names[QF_ORIGINAL]));
  }
  const QfLabels *labels = setup->scoring.labels;
  if (!labels) return QF_OK;
  if (!setup->sample_count || labels->values.count % setup->sample_count) {
    return qf_error("%s: it has %zu labels, but there are %zu samples", labels->name, labels->values.count,
                    setup->sample_count);
  }
  scorer->labels_per_sample = labels->values.count / setup->sample_count;
  return QF_OK;
}

void qf_scorer_destroy(QfScorer *scorer) {
  if (!scorer) return;
  for (size_t i = 0; i < scorer->setup.lanes; i++) {
    for (int side = 0; side < QF_SIDES; side++) free(scorer->lanes[i].rows[side].values);
    for (size_t j = 0; j < scorer->tally_count; j++) qf_sample_tally_release(&scorer->lanes[i].tallies[j]);
  }
  for (int side = 0; side < QF_SIDES; side++) qf_kept_outputs_destroy(scorer->kept[side]);
  for (size_t i = 0; i < scorer->tally_count; i++) qf_tally_release(&scorer->tallies[i]);
  qf_arena_free(&scorer->arena);
  free(scorer);
}

static QfSampleTally *sample_tally(QfScorer *scorer, const QfSampleVisit *visit, size_t entry, size_t position) {
  return &scorer->lanes[visit->lane].tallies[entry * scorer->width + position];
}

// Labels take the place of the tokens in an input.
static QfAnswers find_answers(const QfScorer *scorer, const QfSampleVisit *visit, const QfRun *run, size_t position,
                              const QfOutputRows *output) {
  QfAnswers answers = qf_token_answers(output, run, position, scorer->setup.inputs, visit->sample);
  if (!scorer->setup.scoring.labels) return answers;
  answers.tokens = NULL;
  size_t count = scorer->labels_per_sample;
  answers.one_hot = count == output->count && output->classes > 1;
  if (answers.one_hot || count == output->rows)
    answers.labels = scorer->setup.scoring.labels->values.items + visit->position * count;
  return answers;
}

void qf_scorer_add_rows(QfScorer *scorer, const QfSampleVisit *visit, const QfRun *run, QfOutputPair pair,
                        const QfOutputRows *output) {
  pair.dims = &output->dims;
  pair.whole_rows = output->rows;
  pair.rows = (output->rows + pair.row_step - 1) / pair.row_step;
  pair.classes = output->classes;
  pair.is_real = output->is_real;
  pair.answers = find_answers(scorer, visit, run, pair.position, output);
  QfSampleTally *tally = sample_tally(scorer, visit, pair.entry, pair.position);
  qf_sample_tally_add(tally, scorer->tallies[pair.entry * scorer->width + pair.position].meaning, &pair);
  tally->readings.sums[QF_SUM_UNANSWERED_RUNS] +=
      !pair.answers.labels && !pair.answers.tokens && scorer->setup.inputs != &qf_token_inputs;
}

static QfStatus add_output(QfScorer *scorer, const QfSampleVisit *visit, const QfRun *const runs[QF_SIDES],
                           size_t position) {
  const QfScorerSetup *setup = &scorer->setup;
  size_t entry = (size_t)(runs[0]->entry - setup->interfaces[QF_ORIGINAL]->entries);
  QfOutputRows *rows = scorer->lanes[visit->lane].rows;
  qf_output_rows_read(&rows[0], runs[0], position);
  qf_output_rows_read(&rows[1], runs[1], scorer->quantized_positions[entry * scorer->width + position]);
  for (int side = 0; side < QF_SIDES; side++)
    qf_kept_outputs_add(scorer->kept[side], visit->position, runs[0]->entry, position, &rows[side]);
  if (rows[0].count == rows[1].count) {
    QfOutputPair pair = {entry, position, .values = {rows[0].values, rows[1].values}, .row_step = 1};
    qf_scorer_add_rows(scorer, visit, runs[0], pair, &rows[QF_ORIGINAL]);
  } else if (setup->allows_other_sizes) {
    sample_tally(scorer, visit, entry, position)->readings.values.lost += (double)QF_MAX(rows[0].count, rows[1].count);
  } else {
    return qf_error("%s: the output '%s' has %zu values in %s, but %zu in %s", visit->sample->name,
                    runs[0]->entry->outputs[position].name, rows[0].count, setup->names[0], rows[1].count,
                    setup->names[1]);
  }
  return QF_OK;
}

QfStatus qf_scorer_add_runs(QfScorer *scorer, const QfSampleVisit *visit, const QfRun *const runs[QF_SIDES]) {
  for (size_t i = 0; i < runs[0]->entry->output_count; i++) QF_TRY(add_output(scorer, visit, runs, i));
  return QF_OK;
}

void qf_scorer_end_sample(QfScorer *scorer, const QfSampleVisit *visit) {
  QfSampleTally *tallies = scorer->lanes[visit->lane].tallies;
  pthread_mutex_lock(&scorer->lock);
  scorer->samples++;
  for (size_t i = 0; i < scorer->tally_count; i++) {
    if (tallies[i].rows || tallies[i].readings.values.lost)
      qf_tally_add(&scorer->arena, &scorer->tallies[i], visit->hash, &tallies[i]);
    qf_sample_tally_release(&tallies[i]);
  }
  pthread_mutex_unlock(&scorer->lock);
}

static QfStatus check_labels_served(const QfScorer *scorer, const QfScorecard *card) {
  const QfLabels *labels = scorer->setup.scoring.labels;
  if (!labels || !card->outputs.count) return QF_OK;
  QF_EACH (output, &card->outputs) {
    if (!isnan(output->accuracy[QF_ORIGINAL])) return QF_OK;
  }
  size_t classes = 0;
  for (size_t i = 0; i < scorer->tally_count; i++) classes = QF_MAX(classes, scorer->tallies[i].too_few_classes);
  if (classes)
    return qf_error("%s: a label is too large: the model has %zu classes, counted from 0", labels->name, classes);
  return qf_error("%s: it has %zu label%s for each sample, but no output has that many rows of class scores",
                  labels->name, scorer->labels_per_sample, qf_plural((int64_t)scorer->labels_per_sample));
}

QfStatus qf_scorer_read(QfScorer *scorer, QfArena *arena, QfScorecard *out_card) {
  const QfScoring *scoring = &scorer->setup.scoring;
  QfScorecard *card = out_card;
  *card = (QfScorecard){.samples = scorer->samples};
  for (size_t i = 0; i < scorer->tally_count; i++) {
    if (!scorer->tallies[i].samples.count) continue;
    QfOutputScore output = qf_tally_score(arena, &scorer->tallies[i], scoring->loss_is_noise);
    if (isnan(output.sqnr)) continue;
    output.entry = i / scorer->width;
    output.position = i % scorer->width;
    const QfEntry *entry = &scorer->setup.interfaces[QF_ORIGINAL]->entries[output.entry];
    output.signature = qf_arena_format(arena, "%s", entry->name);
    output.name = qf_arena_format(arena, "%s", entry->outputs[output.position].name);
    QF_PUSH(arena, &card->outputs, output);
  }
  qf_scorecard_sum_up(card);
  QF_TRY(check_labels_served(scorer, card));
  for (int side = 0; side < QF_SIDES; side++)
    QF_TRY(qf_metric_measure(scoring->metric, scorer->kept[side], &card->metric[side]));
  return QF_OK;
}
