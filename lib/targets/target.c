// Answers questions about a target from its own lists and its bases'.
#include "targets/target.h"

#include "support/named_rows.h"
#include "targets/stored_type.h"
#include "targets/support.h"

static bool matches(const char *pattern, const char *name) {
  for (; *pattern && *pattern == *name; pattern++) name++;
  return *pattern == *name || *pattern == '*';
}

const QfTarget *qf_op_lister(const QfTarget *target) {
  while (target && !target->ops.count) target = target->base;
  return target;
}

const QfOpSupport *qf_op_support(const QfTarget *lister, const char *name) {
  return QF_FIND_NAMED_ROW(name, lister->ops.items, lister->ops.count);
}

// The traits that the target's list of ops rules out.
static unsigned unlisted_traits(const QfTarget *lister, const char *name) {
  const QfOpSupport *support = qf_op_support(lister, name);
  if (!support) return QF_ANY_INTEGER;
  return support->types ? (support->types & I8 ? 0 : QF_INT8) | (support->types & I16 ? 0 : QF_INT16) : 0;
}

static QfKernel resolve(const QfTarget *target, const char *name) {
  const QfKernel *row = QF_FIND_NAMED_ROW(name, target->rows.items, target->rows.count);
  QfKernel kernel = row ? *row : target->base ? resolve(target->base, name) : (QfKernel){0};
  if (target->ops.count) kernel.traits &= ~unlisted_traits(target, name);
  QF_EACH (exception, &target->exceptions) {
    if (matches(exception->name, name)) kernel.traits = (kernel.traits & ~exception->lacks) | exception->adds;
  }
  return kernel;
}

QfKernel qf_kernel_named(const QfTarget *target, const char *name) {
  QfKernel kernel = resolve(target, name);
  kernel.target = target;
  kernel.op_name = name;
  return kernel;
}

QfKernel qf_kernel(const QfTarget *target, MlirOperation op) {
  QfKernel kernel = qf_kernel_named(target, qf_op_name(op));
  kernel.op = op;
  return kernel;
}

const char *qf_kernel_lacks(const QfKernel *kernel, unsigned trait, const char *usual_reason) {
  if (kernel->traits & trait) return NULL;
  for (const QfTarget *target = kernel->target; target; target = target->base)
    QF_EACH (exception, &target->exceptions) {
      if (exception->lacks & trait && matches(exception->name, kernel->op_name)) return exception->why;
    }
  return usual_reason;
}

// Doubts about a kernel of the CPU do not concern an op that an accelerator takes.
static QfFaultKind inherited_kind(const QfTarget *target, const QfKernelCall *call, QfFaultKind kind) {
  if (kind < QF_DOUBTFUL) return kind;
  unsigned bits = call->kernel == QF_INT8 ? 8 : call->kernel == QF_INT16 ? 16 : 0;
  return target->accelerator && !qf_why_on_cpu(target, call->op, bits) ? QF_AVOIDED : QF_DOUBTFUL;
}

const char *qf_kernel_fault(const QfTarget *target, const QfKernelCall *call, QfFaultKind kind) {
  const char *name = qf_op_name(call->op);
  for (; target; kind = inherited_kind(target, call, kind), target = target->base)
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
