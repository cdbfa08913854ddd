// Keeps the hashes of samples and the ranges of their inputs.
#include "samples/survey.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK = 1024 };

// Selects, not branches, so that the loop is vectorized.
static void widen_by_floats(QfInputRange *range, const float *values, size_t count) {
  enum { LANES = 8 };
  float lows[LANES], highs[LANES];
  for (size_t lane = 0; lane < LANES; lane++) lows[lane] = INFINITY, highs[lane] = -INFINITY;
  size_t at = 0;
  for (; at + LANES <= count; at += LANES) {
    for (size_t lane = 0; lane < LANES; lane++) {
      float value = values[at + lane] + values[at + lane] * 0;  // An infinity becomes NaN, which no test passes.
      lows[lane] = value < lows[lane] ? value : lows[lane];
      highs[lane] = value > highs[lane] ? value : highs[lane];
    }
  }
  for (; at < count; at++) {
    if (isfinite(values[at])) lows[0] = fminf(lows[0], values[at]), highs[0] = fmaxf(highs[0], values[at]);
  }
  for (size_t lane = 0; lane < LANES; lane++) {
    range->min = fmin(range->min, lows[lane]);
    range->max = fmax(range->max, highs[lane]);
  }
}

static void widen(QfInputRange *range, const QfArray *array) {
  size_t count = qf_dims_count(&array->dims), size = qf_dtype(array->type)->size;
  if (array->type == QF_DTYPE_FLOAT32) {
    widen_by_floats(range, array->data, count);
    return;
  }
  for (size_t done = 0; done < count; done += BLOCK) {
    float block[BLOCK];
    double misfit;
    size_t length = QF_MIN(count - done, BLOCK);
    qf_dtype_convert(array->type, (const uint8_t *)array->data + done * size, QF_DTYPE_FLOAT32, block, length, &misfit);
    widen_by_floats(range, block, length);
  }
}

static QfInputRange *empty_ranges(QfArena *arena, const QfModelInputs *model, const QfSignatureSpec *signature) {
  QfInputRange *ranges = QF_NEW(arena, QfInputRange, signature->input_count);
  for (size_t i = 0; i < signature->input_count; i++) {
    const char *name = signature->inputs[i].name ? signature->inputs[i].name : "token ids";
    if (model->signature_count > 1) name = qf_arena_format(arena, "%s/%s", signature->name, name);
    ranges[i] = (QfInputRange){name, INFINITY, -INFINITY};
  }
  return ranges;
}

void qf_survey_add(QfArena *arena, QfSurvey *survey, const QfModelInputs *model, const QfSample *sample,
                   uint64_t hash) {
  const QfSignatureSpec *signature = &model->signatures[sample->signature];
  if (!survey->ranges) survey->ranges = QF_NEW(arena, QfInputRange *, model->signature_count);
  QfInputRange **ranges = &survey->ranges[sample->signature];
  if (!*ranges) *ranges = empty_ranges(arena, model, signature);
  for (size_t i = 0; i < sample->steps * signature->input_count; i++)
    widen(&(*ranges)[i % signature->input_count], &sample->inputs[i]);
  QfSampleMark mark = {hash, survey->marks.count, sample->signature};
  QF_PUSH(arena, &survey->marks, mark);
}

static int compare_marks(const void *left, const void *right) {
  const QfSampleMark *a = left, *b = right;
  if (a->signature != b->signature) return a->signature < b->signature ? -1 : 1;
  return (a->hash > b->hash) - (a->hash < b->hash);
}

static int compare_positions(const void *left, const void *right) {
  size_t a = *(const size_t *)left, b = *(const size_t *)right;
  return (a > b) - (a < b);
}

QfPositions qf_survey_choose(QfArena *arena, QfSurvey *survey, size_t per_signature) {
  QfPositions chosen = {0};
  if (!survey->marks.count) return chosen;
  const QfSampleMark *marks = survey->marks.items;
  qsort(survey->marks.items, survey->marks.count, sizeof *marks, compare_marks);
  for (size_t i = 0; i < survey->marks.count; i++) {
    if (i < per_signature || marks[i - per_signature].signature != marks[i].signature)
      QF_PUSH(arena, &chosen, marks[i].position);
  }
  if (chosen.count) qsort(chosen.items, chosen.count, sizeof *chosen.items, compare_positions);
  return chosen;
}

QfSampleAccount qf_survey_account(QfArena *arena, const QfSurvey *survey, const QfModelInputs *model,
                                  const QfSampleSource *source) {
  QfSampleAccount account = {.count = survey->marks.count, .passed_over = source->passed_over, .flags = source->flags};
  for (size_t s = 0; survey->ranges && s < model->signature_count; s++) {
    for (size_t i = 0; survey->ranges[s] && i < model->signatures[s].input_count; i++)
      QF_PUSH(arena, &account.inputs, survey->ranges[s][i]);
  }
  return account;
}
