// What one reading of all the samples shows without running a model: their hashes, and the range of each input.
#ifndef QF_SAMPLES_SURVEY_H
#define QF_SAMPLES_SURVEY_H

#include "samples/samples.h"

typedef struct {
  const char *name;  // With "SIGNATURE/" before it if the model has several.
  double min, max;   // Of the finite values; `min > max` if there are none.
} QfInputRange;

// What the summaries say of the samples.
typedef struct {
  size_t count;  // 0 if there is nothing to say.
  QfStrings passed_over, flags;
  QF_VEC(QfInputRange) inputs;
} QfSampleAccount;

typedef struct {
  uint64_t hash;
  size_t position, signature;
} QfSampleMark;

// `{0}` is empty. It lives in an arena.
typedef struct {
  QF_VEC(QfSampleMark) marks;
  QfInputRange **ranges;  // By signature and input; NULL for a signature that has had no sample.
} QfSurvey;

typedef QF_VEC(size_t) QfPositions;

// Takes the samples in their order.
void qf_survey_add(QfArena *arena, QfSurvey *survey, const QfModelInputs *model, const QfSample *sample, uint64_t hash);
// In ascending order: at most so many samples of each signature, which are the same ones in any order of the data.
QfPositions qf_survey_choose(QfArena *arena, QfSurvey *survey, size_t per_signature);
// Borrows from the survey and the source.
QfSampleAccount qf_survey_account(QfArena *arena, const QfSurvey *survey, const QfModelInputs *model,
                                  const QfSampleSource *source);

#endif
