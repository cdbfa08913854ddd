// Chooses the kernels for the CPU at hand.
#include "numerics/kernels.h"

size_t qf_runnable_kernels(const QfKernelTable *out_sets[QF_MAX_KERNEL_SETS]) {
  size_t count = 0;
  out_sets[count++] = &qf_scalar_kernels;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c")) out_sets[count++] = &qf_avx2_kernels;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")) out_sets[count++] = &qf_avx512_kernels;
#elif defined(__aarch64__)
  out_sets[count++] = &qf_neon_kernels;
#endif
  return count;
}

const QfKernelTable *qf_kernels(void) {
  const QfKernelTable *sets[QF_MAX_KERNEL_SETS];
  return sets[qf_runnable_kernels(sets) - 1];
}
