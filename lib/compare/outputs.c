// Compares the outputs, the accuracy and the speed of two models.
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "compare/compare.h"
#include "execute/token_source.h"
#include "score/predictions.h"

enum { MAX_TIMED_RUNS = 1 << 12 };

// What is counted of an output's rows. The first of a pair is the float model's.
enum {
  ROWS,
  AGREED,
  LABELLED,
  CORRECT,
  SCORED = CORRECT + QF_SIDES,
  UNSCORABLE,
  BEYOND_CLASSES,
  LOSS,
  KL = LOSS + QF_SIDES,
  TALLIES
};

typedef struct {
  QfDifferenceSum difference;
  QfExactSums tallies;
  bool has_negative_score;  // So its rows are logits, not probabilities.
  bool lacks_tokens;        // In some run, so it is no language model's.
} Output;

typedef struct {
  QfComparison *comparison;
  const QfComparedModel *models;
  const QfInterface *interface;
  const QfModelInputs *inputs;
  size_t **twin_positions;
  const QfLabels *labels;
  size_t labels_per_sample;
  QfScores (*scores)[QF_SIDES];  // For each lane.

  pthread_mutex_t lock;    // Of all below, and the comparison.
  Output **outputs;        // By entry and position.
  size_t too_few_classes;  // Of an output that some label lies beyond; 0 if there is none.
  QF_VEC(double) seconds[QF_SIDES];
} Work;

// The right class of each row, as far as it is known.
typedef struct {
  const int32_t *labels;
  bool one_hot;
  const QfArray *tokens;
  int32_t next_token;
} Targets;

// Negative if there is none.
static int64_t target_of(const Targets *targets, const QfScores *scores, size_t row) {
  if (targets->labels && !targets->one_hot) return targets->labels[row];
  for (size_t i = 0; targets->labels && i < scores->classes; i++) {
    if (targets->labels[row * scores->classes + i]) return (int64_t)i;
  }
  if (targets->tokens && row + 1 < scores->rows) return qf_token_at(targets->tokens, row + 1);
  return scores->rows == 1 ? targets->next_token : -1;
}

static void score_row(const float *const rows[QF_SIDES], size_t classes, size_t target, double *tallies) {
  double totals[QF_SIDES], losses[QF_SIDES];
  for (int side = 0; side < QF_SIDES; side++) {
    totals[side] = qf_log_sum_exp(rows[side], classes);
    losses[side] = totals[side] - rows[side][target];
  }
  double kl = qf_kl_divergence(rows[0], totals[0], rows[1], totals[1], classes);
  if (!isfinite(losses[0] + losses[1] + kl)) {
    tallies[UNSCORABLE]++;
    return;
  }
  tallies[SCORED]++;
  for (int side = 0; side < QF_SIDES; side++) tallies[LOSS + side] += losses[side];
  tallies[KL] += kl;
}

static void tally_rows(const QfScores scores[QF_SIDES], const Targets *targets, double *tallies) {
  size_t classes = scores->classes;
  for (size_t row = 0; row < scores->rows; row++) {
    const float *const rows[QF_SIDES] = {scores[0].values + row * classes, scores[1].values + row * classes};
    size_t picks[QF_SIDES] = {qf_argmax(rows[0], classes), qf_argmax(rows[1], classes)};
    tallies[ROWS]++;
    tallies[AGREED] += picks[0] == picks[1];
    int64_t target = target_of(targets, scores, row);
    tallies[BEYOND_CLASSES] += target >= (int64_t)classes;
    if (target < 0 || target >= (int64_t)classes) continue;
    tallies[LABELLED]++;
    for (int side = 0; side < QF_SIDES; side++) tallies[CORRECT + side] += picks[side] == (size_t)target;
    score_row(rows, classes, (size_t)target, tallies);
  }
}

static Targets find_targets(const Work *work, const QfSampleVisit *visit, const QfRun *run, size_t position,
                            const QfScores *scores) {
  Targets targets = {.next_token = run->next_token};
  if (!work->labels) {
    targets.tokens = qf_tokens_behind(scores, run, position, work->inputs, visit->sample);
  } else if (work->labels_per_sample == scores->rows || work->labels_per_sample == scores->count) {
    targets.labels = work->labels->values.items + visit->position * work->labels_per_sample;
    targets.one_hot = work->labels_per_sample == scores->count;
  }
  return targets;
}

static QfStatus compare_output(Work *work, const QfSampleVisit *visit, const QfRun *runs[QF_SIDES], size_t position) {
  size_t entry = (size_t)(runs[0]->entry - work->interface->entries);
  const QfPort *port = &runs[0]->entry->outputs[position];
  QfScores *scores = work->scores[visit->lane];
  qf_scores_read(&scores[0], runs[0], position);
  qf_scores_read(&scores[1], runs[1], work->twin_positions[entry][position]);
  if (scores[0].count != scores[1].count) {
    return qf_error("%s: the output '%s' has %zu values in %s, but %zu in %s", visit->sample->name, port->name,
                    scores[0].count, work->models[0].name, scores[1].count, work->models[1].name);
  }
  QfDifference difference = {0};
  qf_difference_add(&difference, scores[0].values, scores[1].values, scores->count);
  double tallies[TALLIES] = {0};
  Targets targets = find_targets(work, visit, runs[0], position, scores);
  bool has_classes = scores->classes > 1 && (port->scale || qf_dtype(port->type)->kind == 'f');
  if (has_classes) tally_rows(scores, &targets, tallies);
  bool negative = false;
  for (size_t i = 0; i < scores->count && !negative; i++) negative = scores->values[i] < 0;

  pthread_mutex_lock(&work->lock);
  Output *output = &work->outputs[entry][position];
  qf_difference_sum_add(&output->difference, &difference);
  qf_exact_sums_add(&output->tallies, tallies);
  output->has_negative_score |= negative;
  if (tallies[BEYOND_CLASSES]) work->too_few_classes = QF_MAX(work->too_few_classes, scores->classes);
  output->lacks_tokens |= !targets.labels && !targets.tokens && work->inputs != &qf_token_inputs;
  pthread_mutex_unlock(&work->lock);
  return QF_OK;
}

static QfStatus visit_sample(void *context, const QfSampleVisit *visit) {
  Work *work = context;
  QfArena *arena = &work->comparison->arena;
  for (bool first = true;; first = false) {
    const QfRun *runs[QF_SIDES];
    QF_TRY(qf_next_runs(visit->sessions, NULL, runs));
    pthread_mutex_lock(&work->lock);
    if (first) QF_PUSH(arena, &work->comparison->sample_hashes, visit->hash);
    for (int side = 0; runs[0] && side < QF_SIDES && work->seconds[side].count < MAX_TIMED_RUNS; side++) {
      QF_PUSH(arena, &work->seconds[side], runs[side]->seconds);
    }
    pthread_mutex_unlock(&work->lock);
    if (!runs[0]) return QF_OK;
    for (size_t i = 0; i < runs[0]->entry->output_count; i++) QF_TRY(compare_output(work, visit, runs, i));
  }
}

static QfOutputComparison summarize(const Output *output) {
  double tallies[TALLIES];
  for (size_t i = 0; i < TALLIES; i++) tallies[i] = qf_exact_sum(&output->tallies, i);
  bool has_targets = tallies[LABELLED] && !tallies[BEYOND_CLASSES] && !output->lacks_tokens;
  bool is_logits = has_targets && output->has_negative_score && !tallies[UNSCORABLE];
  QfOutputComparison result = {
      .difference = qf_difference_sum_total(&output->difference),
      .top1_agreement = tallies[ROWS] ? tallies[AGREED] / tallies[ROWS] : NAN,
      .kl_divergence = is_logits ? tallies[KL] / tallies[SCORED] : NAN,
  };
  for (int side = 0; side < QF_SIDES; side++) {
    result.accuracy[side] = has_targets ? tallies[CORRECT + side] / tallies[LABELLED] : NAN;
    result.perplexity[side] = is_logits ? exp(tallies[LOSS + side] / tallies[SCORED]) : NAN;
  }
  return result;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static QfStatus conclude(Work *work) {
  QfComparison *comparison = work->comparison;
  QfArena *arena = &comparison->arena;
  comparison->samples = comparison->sample_hashes.count;
  for (int side = 0; side < QF_SIDES; side++) {
    comparison->names[side] = qf_arena_format(arena, "%s", work->models[side].name);
    comparison->sizes[side] = work->models[side].size;
    size_t runs = work->seconds[side].count;
    if (runs) qsort(work->seconds[side].items, runs, sizeof(double), compare_doubles);
    comparison->seconds[side] = runs ? work->seconds[side].items[runs / 2] : NAN;
  }
  bool labels_served = false;
  for (size_t e = 0; e < work->interface->entry_count; e++) {
    const QfEntry *entry = &work->interface->entries[e];
    for (size_t i = 0; i < entry->output_count; i++) {
      QfOutputComparison result = summarize(&work->outputs[e][i]);
      if (!result.difference.count && !result.difference.lost) continue;
      result.signature = qf_arena_format(arena, "%s", entry->name);
      result.name = qf_arena_format(arena, "%s", entry->outputs[i].name);
      labels_served |= !isnan(result.accuracy[0]);
      QF_PUSH(arena, &comparison->outputs, result);
    }
  }
  if (!comparison->outputs.count) return qf_error("%s gave no finite output to compare", work->models[0].name);
  if (work->labels && !labels_served && work->too_few_classes) {
    return qf_error("%s: a label is too large: the model has %zu classes, counted from 0", work->labels->name,
                    work->too_few_classes);
  }
  if (work->labels && !labels_served) {
    return qf_error("%s: it has %zu label%s for each sample, but no output has that many rows of class scores",
                    work->labels->name, work->labels_per_sample, qf_plural((int64_t)work->labels_per_sample));
  }
  return QF_OK;
}

static QfStatus measure(QfRunner *runner, const QfProgram *const programs[QF_SIDES], Work *work) {
  QfArena *arena = &work->comparison->arena;
  const QfInterface *interface = work->interface = qf_program_interface(programs[QF_ORIGINAL]);
  QF_TRY(qf_status_within(qf_match_outputs(arena, interface, qf_program_interface(programs[1]), &work->twin_positions),
                          "%s is not a form of %s", work->models[1].name, work->models[0].name));
  size_t samples = qf_runner_sample_count(runner), lanes = qf_runner_lanes(runner);
  if (work->labels && (!samples || work->labels->values.count % samples)) {
    return qf_error("%s: it has %zu labels, but there are %zu samples", work->labels->name, work->labels->values.count,
                    samples);
  }
  if (work->labels) work->labels_per_sample = work->labels->values.count / samples;

  work->scores = qf_arena_alloc(arena, lanes, sizeof *work->scores);
  work->outputs = QF_NEW(arena, Output *, interface->entry_count);
  for (size_t e = 0; e < interface->entry_count; e++) {
    work->outputs[e] = QF_NEW(arena, Output, interface->entries[e].output_count);
    for (size_t i = 0; i < interface->entries[e].output_count; i++)
      work->outputs[e][i].tallies = qf_exact_sums(TALLIES);
  }
  QfSampleLoop loop = {.label = "Comparing outputs",
                       .programs = programs,
                       .program_count = QF_SIDES,
                       .visit = visit_sample,
                       .context = work};
  QfStatus status = qf_runner_for_each(runner, &loop);
  if (!status) status = conclude(work);

  for (size_t i = 0; i < lanes * QF_SIDES; i++) free(work->scores[i / QF_SIDES][i % QF_SIDES].values);
  for (size_t e = 0; e < interface->entry_count; e++) {
    for (size_t i = 0; i < interface->entries[e].output_count; i++) {
      qf_difference_sum_release(&work->outputs[e][i].difference);
      qf_exact_sums_release(&work->outputs[e][i].tallies);
    }
  }
  return status;
}

QfStatus qf_compare_outputs(QfRunner *runner, const QfComparedModel models[QF_SIDES], const QfLabels *labels,
                            QfComparison *comparison) {
  QfProgram *programs[QF_SIDES] = {0};
  QfStatus status = QF_OK;
  for (int side = 0; side < QF_SIDES && !status; side++) {
    QfProgramSource source = {.name = models[side].name, .module = models[side].module, .file = models[side].file};
    status = qf_program_create(&source, &programs[side]);
  }
  Work work = {.comparison = comparison,
               .models = models,
               .inputs = qf_runner_inputs(runner),
               .labels = labels,
               .lock = PTHREAD_MUTEX_INITIALIZER};
  if (!status) status = measure(runner, (const QfProgram *const *)programs, &work);
  for (int side = 0; side < QF_SIDES; side++) qf_program_destroy(programs[side]);
  return status;
}
