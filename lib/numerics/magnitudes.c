// Walks a tensor's channels and hands each run of elements to the range kernel that suits it.
#include "numerics/magnitudes.h"

#include "numerics/kernels.h"

float qf_magnitude(const float *values, size_t count) { return qf_kernels()->magnitude(values, count); }

void qf_raise_magnitudes(const float *values, size_t first, size_t count, size_t channels, size_t inner,
                         float *magnitudes) {
  const QfKernelTable *kernels = qf_kernels();
  for (size_t done = 0, run; done < count; done += run) {
    size_t at = first + done, channel = channels == 1 ? 0 : at / inner % channels;
    bool channels_last = channels > 1 && inner == 1;
    run = channels == 1 ? count : channels_last ? channels - channel : inner - at % inner;
    if (run > count - done) run = count - done;
    if (channels_last) {
      kernels->raise_magnitudes(values + done, run, magnitudes + channel);
    } else {
      magnitudes[channel] = qf_larger_magnitude(magnitudes[channel], kernels->magnitude(values + done, run));
    }
  }
}
