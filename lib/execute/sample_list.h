// Samples that are held in memory.
#ifndef QF_EXECUTE_SAMPLE_LIST_H
#define QF_EXECUTE_SAMPLE_LIST_H

#include "samples/survey.h"

// Put the samples, and all that they point to, in the source's arena. Closing the source frees the list.
typedef struct {
  QfSampleSource source;
  QfSample *samples;  // As many as the source counts.
  size_t position;
} QfSampleList;

// The samples are zeroed.
QfSampleList *qf_sample_list_create(const char *name, size_t count);
QfSample qf_sample_copy(QfArena *arena, const QfSample *sample, const QfModelInputs *inputs);

// Copies the samples at these ascending positions of a rewound source. They come in the order of their hashes, which
// is the same however they were ordered. The caller closes the list's source, also after an error.
QfStatus qf_sample_list_by_hash(QfSampleSource *source, const QfModelInputs *inputs, QfPositions positions,
                                QfSampleList **out_list);

#endif
