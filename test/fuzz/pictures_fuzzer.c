// Fuzzes the reading and resizing of pictures.
#include <stdio.h>
#include <stdlib.h>

#include "samples/sources.h"
#include "support/output.h"

static const QfInputSpec inputs[] = {
    {"x", QF_DTYPE_FLOAT32, {4, {1, 7, 12, 3}}},
    {"x", QF_DTYPE_UINT8, {4, {-1, 1, -1, 5}}},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  QfOutput *file;
  if (qf_output_open_memory(&file) || qf_output_append(file, data, size)) abort();
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", qf_output_descriptor(file));
  QfStrings files = {(const char *[]){path}, 1, 1};
  QfModelInputs model = {&(QfSignatureSpec){"", &inputs[size % 2], 1, false}, 1};
  QfImageOptions options = {.resize = size / 2 % 2 ? QF_RESIZE_CROP : QF_RESIZE_STRETCH};
  QfSampleSource *source;
  if (qf_image_source_open(path, &files, &model, &options, &source)) abort();
  const QfSample *sample;
  qf_status_free(source->next(source, 0, &sample));
  if (sample) qf_sample_hash(sample, &model);
  source->close(source);
  qf_output_close(file);
  return 0;
}
