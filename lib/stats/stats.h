// The statistics of a model's tensors, with the samples that they cover.
#ifndef QF_STATS_STATS_H
#define QF_STATS_STATS_H

#include "stats/accumulator.h"
#include "stats/coverage.h"
#include "support/console.h"
#include "support/options.h"

// What a key stands for: a tensor, or a value that belongs with it and that the model has no tensor for.
typedef enum {
  QF_PART_TENSOR,
  // Inside the fused LSTM whose result the tensor is, over all time steps, in the order of the op's five intermediates.
  // A gate is its sum before layer norm, bias of the norm and activation.
  QF_PART_INPUT_GATE,
  QF_PART_FORGET_GATE,
  QF_PART_CELL_GATE,
  QF_PART_OUTPUT_GATE,
  QF_PART_HIDDEN,  // Before the projection.
  QF_PART_CELL,
  // Inside the norm whose square root the tensor is, or the L2 normalization whose result it is.
  QF_PART_INVERSE_RMS,
  QF_PART_ROW_MEAN,
  QF_PART_CENTRED,
  QF_PART_NORMALIZED,  // Before the gain.
  QF_PART_GAINED,      // Before the shift.
  QF_PART_COUNT,
} QfPart;

// As in the file.
extern const char *const qf_part_names[QF_PART_COUNT];

// Every float32 op result and function argument that ran has statistics, and so has a variable tensor, as it was
// after each run. A resource variable has those of the tensors that are read from it and assigned to it.
typedef struct {
  int32_t subgraph, index;
  QfPart part;
} QfTensorKey;

// Tells models apart: a hash of the bytes of the .tflite, in hexadecimal.
typedef struct {
  char text[33];
} QfFingerprint;

QfFingerprint qf_fingerprint(const void *bytes, size_t size);

typedef struct QfStats QfStats;

// The caller destroys it.
QfStats *qf_stats_create(QfFingerprint model);
void qf_stats_destroy(QfStats *stats);

QfFingerprint qf_stats_model(const QfStats *stats);
bool qf_stats_have_one_model(const QfStats *a, const QfStats *b);
const QfCoverage *qf_stats_coverage(const QfStats *stats);
// Takes over what `coverage` holds.
void qf_stats_set_coverage(QfStats *stats, QfCoverage coverage);

// The flags that shaped the samples, such as "--pixel-scale 0.5", sorted and each once. Merged statistics have those of
// all their parts, and statistics of release 0.1.0 have none.
QfStrings qf_stats_flags(const QfStats *stats);
// Copies it.
void qf_stats_add_flag(QfStats *stats, const char *flag);
// Warns of each flag that has several values.
void qf_stats_warn_of_mixed_flags(const QfStats *stats, const char *path, const QfConsole *console);

// NULL if no sample reached the tensor.
const QfAccumulator *qf_stats_find(const QfStats *stats, QfTensorKey key);

// Makes the accumulator if it is new. It belongs to `stats`.
QfAccumulator *qf_stats_accumulator(QfStats *stats, QfTensorKey key);

// The keys in ascending order. The caller frees them.
QfTensorKey *qf_stats_keys(const QfStats *stats, size_t *out_count);

// Statistics that read as `base` does until they are changed, for passes that rewrite float tensors. They are for
// qf_stats_find alone. `base` must outlive them; the caller destroys them.
QfStats *qf_stats_overlay(const QfStats *base);
// Replaces the statistics of `key` with qf_accumulator_rescaled of them. Earlier pointers to them become invalid.
void qf_stats_rescale(QfStats *stats, QfTensorKey key, const float *factors);

// Refuses statistics of another model, and samples that `into` has already. `into` is then unchanged.
QfStatus qf_stats_merge(QfStats *into, const QfStats *from);

#endif
