// The right answers for a data set: class indices, in the order of the samples.
#ifndef QF_SAMPLES_LABELS_H
#define QF_SAMPLES_LABELS_H

#include "support/memory.h"

typedef struct {
  const char *name;  // For messages.
  QF_VEC(int32_t) values;
} QfLabels;

// Reads an .npy file, an .npz with one array, or text with one number a line, into the arena.
QfStatus qf_labels_read(QfArena *arena, const char *path, QfLabels *out_labels);

#endif
