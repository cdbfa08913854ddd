// A target: what the kernels of one runtime take. It is a base's rows, plus exceptions and faults with their reasons.
#ifndef QF_TARGETS_TARGET_H
#define QF_TARGETS_TARGET_H

#include "ir/pass.h"
#include "ops/table.h"

// Traits: the hybrid kernel also reads weights of this many bits, from 1 to 7.
#define QF_WEIGHT_BITS(bits) (1U << 24 << (bits))
#define QF_ANY_LOW_BITS (0xFEU << 24)

typedef enum {
  // With float activations.
  QF_QUANTIZES = 1 << 0,          // Its weights are quantized at all.
  QF_HYBRID = 1 << 1,             // A kernel reads int8 weights itself, with no dequantize.
  QF_PER_CHANNEL = 1 << 2,        // With a scale for each channel.
  QF_ALL_SCALES = 1 << 3,         // It reads a scale for each channel even if there is only one.
  QF_WHOLE = 1 << 4,              // All of its weights are quantized, or none: the kernel cannot mix them.
  QF_ASYMMETRIC = 1 << 5,         // It has the option `asymmetric_quantize_inputs`.
  QF_BLOCKS = 1 << 6,             // It reads weights in blocks.
  QF_BYTE_ROWS = 1 << 7,          // It starts each row of packed weights on a whole byte, although the file does not.
  QF_NEVER_DEQUANTIZED = 1 << 8,  // It takes its weights directly even when the rest is weight-only.
  // A choice of the converter.
  QF_DENSE = 1 << 9,  // It has a switch of its own for per-channel scales.

  // With integer activations.
  QF_INT8 = 1 << 10,           // It has a kernel for int8.
  QF_INT16 = 1 << 11,          // And for int16.
  QF_SAME_SCALE = 1 << 12,     // All real operands and results share their scale and zero point.
  QF_NO_ZERO_POINT = 1 << 13,  // It writes the integer 0 for the real 0.
  QF_COARSE = 1 << 14,         // It cannot tell values apart that are closer than 1/256, whatever their scale.
  QF_POT_OPTION = 1 << 15,     // It has `pot_scale_int16`, which must be off.
  QF_BIAS_OPTION = 1 << 16,    // Without a bias, `quantized_bias_type` selects its accumulator.
  // Freedoms that we do not use, and that are no breach in another tool's model.
  QF_UINT8_RESCALES = 1 << 17,   // With uint8, its values may differ in scale after all.
  QF_INT8_ANY_RESULT = 1 << 18,  // With 8 bits, its result may have any scale after all.
  QF_ANY_WEIGHTS = 1 << 19,      // Its weights may be int16, and with one scale may have a zero point.
  // No trait, but a kernel that a fault may be of: the float one, with a dequantize before its weight.
  QF_DEQUANTIZED = 1 << 24,

  QF_ANY_INTEGER = QF_INT8 | QF_INT16,
} QfKernelTraits;

// A target's kernels for one op.
typedef struct {
  const char *name;        // NULL if the target has no row for the op.
  unsigned traits;         // QfKernelTraits.
  uint64_t float_weights;  // Weights that the hybrid kernel takes only as floats.
  QfInterval fixed;        // The range of an integer result, if the kernel fixes it.
  // `qf_kernel` fills in the rest.
  const struct QfTarget *target;
  const char *op_name;
  MlirOperation op;
} QfKernel;

// Where a target's traits differ from its base's. Here and in a fault, a name that ends in `*` matches by prefix.
typedef struct {
  const char *name;
  unsigned lacks, adds;
  const char *why;
} QfKernelException;

// How a weight is stored.
typedef struct {
  int bits;            // 16 is float16, and 32 float32.
  int axis;            // -1 for one scale, or for blocks.
  int64_t block_size;  // 0 unless blockwise.
} QfWeightForm;

// An op as one of its kernels would meet it.
typedef struct {
  const QfOpRow *row;  // May be NULL if `kernel` is 0 or QF_DEQUANTIZED.
  MlirOperation op;
  unsigned kernel;  // QF_HYBRID, QF_DEQUANTIZED, QF_INT8 or QF_INT16; 0 for the op as it stands, whatever its types.
  // The weight in question, and the form that it would have; 0 bits if the question is about the op as a whole.
  intptr_t operand;
  QfWeightForm form;
} QfKernelCall;

typedef enum {
  QF_WRONG,     // The kernel refuses the op or gets it wrong: planners keep away, and qf-verify reports a breach.
  QF_AVOIDED,   // Planners keep away, but it is no breach in another tool's model.
  QF_DOUBTFUL,  // The kernel may be inexact: planners keep away, unless float is forbidden.
  QF_SLOW,      // A matter of speed on this target alone: one that has it as its base does not inherit it.
} QfFaultKind;

// A case in which a kernel that exists should not be used.
typedef struct {
  const char *name;
  unsigned kernels;  // A set of those that a call names; 0 for a fault of the op whatever its types.
  QfFaultKind kind;
  bool (*when)(const QfKernelCall *call);  // NULL for always.
  const char *why;                         // Users read it, as a breach or as the reason that an op stays float.
} QfKernelFault;

typedef struct {
  double scale;         // The result's scale must be above it. 0 if there is no limit.
  const char *failure;  // What happens otherwise; NULL if it only costs accuracy or speed.
} QfScaleLimit;

// The scales that the integer kernels' arithmetic can carry.
typedef struct {
  // `first` and `second` are the scales of the op's real operands, the largest of each, in either order.
  QfScaleLimit (*result)(QfArithmetic arithmetic, unsigned bits, double first, double second);
  double (*least_dividend)(unsigned bits, double divisor, double quotient);
  double least_exponent;  // The least scale of a softmax's operand.
  double max_compared;    // The scales of a comparison's operands must be below it.
  double max_overshoot;   // How many times its range a result may be, and still saturate.
} QfScaleLimits;

// An op that a target has.
typedef struct {
  const char *name;
  uint32_t types;  // Those that operand `data` may have, from stored_type.h; 0 for any.
  int data;
  int max_rank;        // Of its operands and results; 0 for no limit.
  uint64_t constants;  // Operands that must be constant.
} QfOpSupport;

// What runs a target's models on this machine.
typedef enum { QF_RUNTIME_CPU, QF_RUNTIME_MICRO, QF_RUNTIME_GPU } QfRuntime;

#define QF_TARGET_LIST(field, array) .field = {(array), QF_COUNT(array)}

typedef struct QfTarget {
  const char *name;
  const char *title;            // "LiteRT Micro"
  const struct QfTarget *base;  // May be NULL. Its faults hold here too.
  // May be NULL. It takes over each op that it runs, as by `qf_op_fault`, and leaves the others to the CPU.
  const struct QfTarget *accelerator;
  QfRuntime runtime;
  double mean_cost;  // What a mean takes more than a pool does for each value, in multiply-adds.
  // Why it cannot run a scheme, and which to use; or NULL. The function may be NULL too.
  const char *(*scheme_fault)(int weight_bits, int activation_bits, bool is_hybrid);
  struct {
    const QfOpSupport *items;  // Sorted by name. With none it has its base's ops, or else every op.
    size_t count;
  } ops;
  struct {
    const QfKernel *items;  // Sorted by name. A row replaces the base's, with the base's exceptions to it.
    size_t count;
  } rows;
  struct {
    const QfKernelException *items;
    size_t count;
  } exceptions;
  struct {
    const QfKernelFault *items;  // The first that holds gives the reason.
    size_t count;
  } faults;
  const QfScaleLimits *limits;  // NULL for the base's.
} QfTarget;

extern const QfTarget qf_target_litert, qf_target_micro, qf_target_converter, qf_target_upstream;

static inline const QfTarget *qf_job_target(const QfJob *job) { return job->target ? job->target : &qf_target_litert; }

// The target or the first of its bases that lists its ops, or NULL.
const QfTarget *qf_op_lister(const QfTarget *target);
// NULL if the list lacks the op.
const QfOpSupport *qf_op_support(const QfTarget *lister, const char *name);

// The row with all exceptions applied. It has no traits if the target knows nothing of the op.
QfKernel qf_kernel(const QfTarget *target, MlirOperation op);
// The same for an op that is yet to be built.
QfKernel qf_kernel_named(const QfTarget *target, const char *name);
// NULL if the kernel has the trait. Otherwise the reason of the exception that took it away, or else `usual_reason`.
const char *qf_kernel_lacks(const QfKernel *kernel, unsigned trait, const char *usual_reason);
// The reason of the first fault that holds, or NULL. A kind asks for those before it too.
const char *qf_kernel_fault(const QfTarget *target, const QfKernelCall *call, QfFaultKind kind);
// The target, or one of its bases, must have them.
const QfScaleLimits *qf_scale_limits(const QfTarget *target);

// QF_INT8, QF_INT16, or 0 for another width.
static inline unsigned qf_integer_trait(unsigned bits) { return bits == 8 ? QF_INT8 : bits == 16 ? QF_INT16 : 0; }
static inline bool qf_has_kernel(const QfKernel *kernel, unsigned bits) {
  return kernel->traits & qf_integer_trait(bits);
}
// The scale and zero point that the kernel fixes for its result, or 0 bits.
QfAffine qf_fixed_result(const QfKernel *kernel, unsigned bits);

#endif
