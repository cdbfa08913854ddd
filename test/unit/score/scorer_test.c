// The scorer's figures are those of their definitions, whatever the order and the lanes of the samples.
#include "score/scorer.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "numerics/random.h"

enum { OUTPUTS = 2, CLASSES = 2, LANES = 3 };

#define PORT(port_name) {.name = (port_name), .is_supported = true, .type = QF_DTYPE_FLOAT32}

// The quantized model has its outputs in the other order.
static const QfPort ports[QF_SIDES][OUTPUTS] = {{PORT("logits"), PORT("box")}, {PORT("box"), PORT("logits")}};
static const QfEntry entries[QF_SIDES] = {{.name = "main", .outputs = ports[0], .output_count = OUTPUTS},
                                          {.name = "main", .outputs = ports[1], .output_count = OUTPUTS}};
static const QfInterface interfaces[QF_SIDES] = {{.entries = &entries[0], .entry_count = 1},
                                                 {.entries = &entries[1], .entry_count = 1}};
static const QfModelInputs inputs = {&(const QfSignatureSpec){.name = "main"}, 1};

typedef struct {
  float logits[QF_SIDES][CLASSES], box[QF_SIDES];
  bool loses_box;  // The quantized model gives none.
} Outputs;

static QfStatus add_sample(QfScorer *scorer, const Outputs *outputs, size_t position) {
  QfArray arrays[QF_SIDES][OUTPUTS];
  QfRun runs[QF_SIDES];
  for (int side = 0; side < QF_SIDES; side++) {
    arrays[side][side] = (QfArray){QF_DTYPE_FLOAT32, {2, {1, CLASSES}}, outputs->logits[side]};
    arrays[side][!side] = (QfArray){QF_DTYPE_FLOAT32, {1, {!(side && outputs->loses_box)}}, &outputs->box[side]};
    runs[side] = (QfRun){.entry = &entries[side], .outputs = arrays[side], .next_token = -1};
  }
  uint64_t hash;
  memcpy(&hash, outputs->logits[0], sizeof hash);
  QfSampleVisit visit = {
      .lane = position % LANES, .position = position, .hash = hash, .sample = &(QfSample){.name = "a sample"}};
  QF_TRY(qf_scorer_add_runs(scorer, &visit, (const QfRun *[]){&runs[0], &runs[1]}));
  qf_scorer_end_sample(scorer, &visit);
  return QF_OK;
}

static QfStatus score(QfArena *arena, QfScorerSetup setup, const Outputs *samples, size_t count,
                      QfScorecard *out_card) {
  for (int side = 0; side < QF_SIDES; side++) {
    setup.names[side] = side ? "quantized" : "float";
    setup.interfaces[side] = &interfaces[side];
  }
  setup.inputs = &inputs;
  setup.lanes = LANES;
  setup.sample_count = count;
  QfScorer *scorer;
  QfStatus status = qf_scorer_create(&setup, &scorer);
  for (size_t i = 0; i < count && !status; i++) status = add_sample(scorer, &samples[i], i);
  if (!status) status = qf_scorer_read(scorer, arena, out_card);
  qf_scorer_destroy(scorer);
  return status;
}

static void assert_near(double actual, double expected) { assert_true(fabs(actual - expected) < 1e-6); }

static void assert_fails_with(QfStatus status, const char *words) {
  assert_true(status && strstr(status->message, words));
  qf_status_free(status);
}

static const QfMeaning meanings[OUTPUTS] = {{.use = QF_USE_SOFTMAX}};

static const Outputs two_samples[] = {{.logits = {{1, -1}, {1, -1}}, .box = {30, 30}},
                                      {.logits = {{-1, 1}, {1, -1}}, .box = {40, 45}}};

static void values_are_scored_output_by_output(void **state) {
  (void)state;
  QfArena arena = {0};
  QfScorecard card = {0};
  assert_null(score(&arena, (QfScorerSetup){0}, two_samples, 2, &card));
  assert_int_equal(card.samples, 2);
  assert_int_equal(card.outputs.count, 2);
  const QfOutputScore *box = &card.outputs.items[1];
  assert_near(box->sqnr, 20);
  assert_near(box->costs[QF_NOISE_RATIO].error, hypot(9, 9) / 2500);
  assert_near(box->difference.largest_error, 5);
  assert_string_equal(card.worst->name, "logits");
  assert_near(card.sqnr, 10 * log10(4.0 / 8));
  assert_near(card.loss, 2 + 0.01);
  assert_true(isnan(card.worst->costs[QF_CHANGED_SHARE].value));
  qf_arena_free(&arena);
}

static void labels_give_accuracy_perplexity_and_divergence(void **state) {
  (void)state;
  QfArena arena = {0};
  QfScorecard card = {0};
  int32_t answers[] = {0, 1};
  QfLabels labels = {.name = "labels", .values = {.items = answers, .count = 2}};
  QfScorerSetup setup = {.scoring = {.meanings = (const QfMeaning *[]){meanings}, .labels = &labels}};
  assert_null(score(&arena, setup, two_samples, 2, &card));
  const QfOutputScore *logits = &card.outputs.items[0];
  double p = 1 / (1 + exp(-2));
  assert_near(logits->top1_agreement, 0.5);
  assert_near(logits->accuracy[QF_ORIGINAL], 1);
  assert_near(logits->accuracy[QF_QUANTIZED], 0.5);
  assert_near(logits->perplexity[QF_ORIGINAL], 1 / p);
  assert_near(logits->perplexity[QF_QUANTIZED], 1 / sqrt(p * (1 - p)));
  assert_near(logits->costs[QF_DIVERGENCE].value, (2 * p - 1) * log(p / (1 - p)) / 2);
  assert_true(isnan(card.outputs.items[1].accuracy[QF_ORIGINAL]));
  answers[1] = CLASSES;
  assert_fails_with(score(&arena, setup, two_samples, 2, &card), "the model has 2 classes");
  qf_arena_free(&arena);
}

static void lost_values_decide_the_score(void **state) {
  (void)state;
  QfArena arena = {0};
  QfScorecard card = {0};
  Outputs shorter = {.box = {1, 1}, .loses_box = true}, not_finite = {.box = {1, NAN}};
  assert_fails_with(score(&arena, (QfScorerSetup){0}, &shorter, 1, &card), "'box' has 1 values in float, but 0");
  assert_null(score(&arena, (QfScorerSetup){.allows_other_sizes = true}, &shorter, 1, &card));
  assert_true(card.sqnr == -INFINITY);
  assert_null(score(&arena, (QfScorerSetup){0}, &not_finite, 1, &card));
  assert_true(card.sqnr == -INFINITY && isfinite(card.loss));
  assert_string_equal(card.worst->name, "box");
  qf_arena_free(&arena);
}

static void the_order_of_the_samples_changes_no_bit(void **state) {
  (void)state;
  enum { COUNT = 200 };
  Outputs samples[2][COUNT] = {0};
  Random random = {3};
  for (size_t i = 0; i < COUNT; i++) {
    Outputs *sample = &samples[0][i];
    for (int side = 0; side < QF_SIDES; side++) {
      for (int c = 0; c < CLASSES; c++) sample->logits[side][c] = (float)exp(4 * random_bell(&random));
      sample->box[side] = (float)random_bell(&random);
    }
    samples[1][COUNT - 1 - i] = *sample;
  }
  QfArena arena = {0};
  QfScorecard cards[2] = {0};
  QfScorerSetup setup = {.scoring = {.meanings = (const QfMeaning *[]){meanings}}};
  for (int i = 0; i < 2; i++) assert_null(score(&arena, setup, samples[i], COUNT, &cards[i]));
  assert_memory_equal(cards[0].outputs.items->costs, cards[1].outputs.items->costs, sizeof(QfCost[QF_COSTS]));
  assert_memory_equal(&cards[0].worst->difference, &cards[1].worst->difference, sizeof(QfDifference));
  qf_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(values_are_scored_output_by_output),
      cmocka_unit_test(labels_give_accuracy_perplexity_and_divergence),
      cmocka_unit_test(lost_values_decide_the_score),
      cmocka_unit_test(the_order_of_the_samples_changes_no_bit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
