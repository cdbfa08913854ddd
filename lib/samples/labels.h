// The right answers for a data set: class indices, in the order of the samples.
#ifndef QF_SAMPLES_LABELS_H
#define QF_SAMPLES_LABELS_H

#include "samples/samples.h"

typedef struct {
  const char *name;  // For messages.
  QF_VEC(int32_t) values;
  QfDims dims;     // As they were saved.
  QfStrings keys;  // Of a text that gives each label after a file's name or a row's number.
} QfLabels;

// Reads an .npy file, an .npz with one array, or text, into the arena.
QfStatus qf_labels_read(QfArena *arena, const char *path, QfLabels *out_labels);
// Puts labels with keys in the samples' order. Refuses labels that may be meant for the samples in another order.
QfStatus qf_labels_match(QfArena *arena, QfLabels *labels, const QfSampleSource *samples);

// label_text.c
QfStatus qf_labels_parse(QfArena *arena, QfBytes text, QfLabels *labels);

#endif
