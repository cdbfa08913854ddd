// Answers questions about a target from its own lists and its bases'.
#include "targets/target.h"

#include <stdlib.h>
#include <string.h>

static bool matches(const char *pattern, const char *name) {
  for (; *pattern && *pattern == *name; pattern++) name++;
  return *pattern == *name || *pattern == '*';
}

static int by_name(const void *name, const void *row) { return strcmp(name, ((const QfKernel *)row)->name); }

static QfKernel resolve(const QfTarget *target, const char *name) {
  const QfKernel *row =
      target->rows.count ? bsearch(name, target->rows.items, target->rows.count, sizeof *row, by_name) : NULL;
  QfKernel kernel = row ? *row : target->base ? resolve(target->base, name) : (QfKernel){0};
  QF_EACH (exception, &target->exceptions) {
    if (matches(exception->name, name)) kernel.traits = (kernel.traits & ~exception->lacks) | exception->adds;
  }
  return kernel;
}

QfKernel qf_kernel(const QfTarget *target, MlirOperation op) {
  QfKernel kernel = resolve(target, qf_op_name(op));
  kernel.target = target;
  kernel.op = op;
  return kernel;
}

const char *qf_kernel_lacks(const QfKernel *kernel, unsigned trait, const char *usual_reason) {
  if (kernel->traits & trait) return NULL;
  for (const QfTarget *target = kernel->target; target; target = target->base)
    QF_EACH (exception, &target->exceptions) {
      if (exception->lacks & trait && matches(exception->name, qf_op_name(kernel->op))) return exception->why;
    }
  return usual_reason;
}

const char *qf_kernel_fault(const QfTarget *target, const QfKernelCall *call, QfFaultKind kind) {
  const char *name = qf_op_name(call->op);
  for (; target; target = target->base)
    QF_EACH (fault, &target->faults) {
      bool is_asked = fault->kind <= kind && (call->kernel ? fault->kernels & call->kernel : !fault->kernels);
      if (is_asked && matches(fault->name, name) && (!fault->when || fault->when(call))) return fault->why;
    }
  return NULL;
}

const QfScaleLimits *qf_scale_limits(const QfTarget *target) {
  while (!target->limits) target = target->base;
  return target->limits;
}

QfAffine qf_fixed_result(const QfKernel *kernel, unsigned bits) {
  if (kernel->fixed.min == kernel->fixed.max) return (QfAffine){0};
  if (bits == 16) return (QfAffine){bits, qf_interval_magnitude(kernel->fixed) / 32768, 0};
  double scale = (kernel->fixed.max - kernel->fixed.min) / 256;
  return (QfAffine){bits, scale, -128 - lround(kernel->fixed.min / scale)};
}
