// Fuzzes the readers of .npz and .npy files, as samples for several models and as labels.
#include <stdio.h>
#include <stdlib.h>

#include "samples/labels.h"
#include "samples/samples.h"
#include "support/output.h"

// Reading takes time in proportion to the inflated size, which tells the fuzzer nothing.
enum { MAX_SAMPLES = 32 };

static const QfInputSpec image[] = {{"x", QF_DTYPE_FLOAT32, {4, {1, 4, 4, 3}}}};
static const QfInputSpec pair[] = {{"x", QF_DTYPE_INT32, {2, {-1, -1}}}, {"y", QF_DTYPE_BOOL, {0}}};
static const QfInputSpec tokens[] = {{NULL, QF_DTYPE_UINT8, {2, {1, -1}}}};
static const QfSignatureSpec signatures[] = {{"a", image, 1, true}, {"b", pair, 2, true}, {"", tokens, 1, false}};
static const QfModelInputs models[] = {{signatures, 1}, {signatures, 2}, {signatures + 2, 1}};

// Hashing touches every byte that a sample claims to have.
static QfStatus read_samples(QfSampleSource *source, const QfModelInputs *model, size_t skip) {
  for (int i = 0; i < MAX_SAMPLES; i++) {
    const QfSample *sample;
    QF_TRY(source->next(source, skip, &sample));
    if (!sample) break;
    qf_sample_hash(sample, model);
  }
  return source->rewind(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  QfOutput *file;
  if (qf_output_open_memory(&file) || qf_output_append(file, data, size)) abort();
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", qf_output_descriptor(file));
  for (size_t i = 0; i < QF_COUNT(models); i++) {
    QfSampleSource *source;
    QfStatus status = qf_samples_open(path, &models[i], NULL, &source);
    for (size_t skip = 0; skip < 2 && !status; skip++) status = read_samples(source, &models[i], skip);
    qf_status_free(status);
    if (source) source->close(source);
  }
  QfArena arena = {0};
  QfLabels labels;
  QfSampleFile files[] = {{"a/10.png", 1}, {"a/2.png", 1}, {"b/2.png", 1}};
  QfSampleSource folder = {.name = "folder", .count = QF_COUNT(files), .files = {files, QF_COUNT(files), 0}};
  QfStatus status = qf_labels_read(&arena, path, &labels);
  qf_status_free(status ? status : qf_labels_match(&arena, &labels, &folder));
  qf_arena_free(&arena);
  qf_output_close(file);
  return 0;
}
