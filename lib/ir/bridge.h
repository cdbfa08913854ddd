// The few things that MLIR's C API lacks, from the one C++ file.
#ifndef QF_IR_BRIDGE_H
#define QF_IR_BRIDGE_H

#include <mlir-c/IR.h>
#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

void qf_bridge_emit_warning(MlirLocation location, const char *message);
// The bytes of a `dense_resource`. The data is NULL if the resource was elided.
MlirStringRef qf_bridge_resource_data(MlirAttribute resource);
// The same resource under another shaped type.
MlirAttribute qf_bridge_resource_as(MlirAttribute resource, MlirType type);
// A ranked tensor's element type and sizes in one call. The C API searches for an interface at each size.
MlirType qf_bridge_ranked_tensor(MlirType type, size_t *out_rank, const int64_t **out_sizes);
// The arrays of a per-axis quantized type, which the C API gives only item by item. They live as long as the context.
void qf_bridge_axis_parameters(MlirType type, const double **out_scales, const int64_t **out_zero_points);
// What the op has in `<{...}>`: null, or usually a dictionary.
MlirAttribute qf_bridge_properties(MlirOperation op);
// Replaces `<{...}>` of an unregistered op.
void qf_bridge_set_properties(MlirOperation op, MlirAttribute dictionary);

// Only in the compiler.

struct LLVMOpaqueTargetMachine;
bool qf_bridge_knows_cpu(struct LLVMOpaqueTargetMachine *machine, const char *cpu);
// `features` is as in "+avx2,+fma".
bool qf_bridge_has_features(struct LLVMOpaqueTargetMachine *machine, const char *features);

// Only in the driver and the plugin.

// Adds a pass, made from its option string. Gives false, after a call of `on_error`, if the options are wrong.
typedef bool QfBridgeAdd(const void *descriptor, MlirStringRef options, MlirOpPassManager manager,
                         MlirStringCallback on_error, void *user);
void qf_bridge_register_pass(const char *name, const char *help, QfBridgeAdd *add, const void *descriptor);
// Does the work of `mlir-opt`, and writes to `output` in place of the file that was named. Returns the exit status.
typedef int QfBridgeWork(void *work, const char *output);
// Gets the files that the command line names, and returns the exit status.
typedef int QfBridgeDrive(const char *input, const char *output, QfBridgeWork *run, void *work);
// `mlir-opt` with every upstream dialect and pass, and unregistered dialects allowed. Returns what `drive` does.
int qf_bridge_opt_main(int argc, char **argv, QfBridgeDrive *drive);
// Defined by the registry, and called when `mlir-opt` loads the plugin.
void qf_register_passes(void);

#ifdef __cplusplus
}
#endif

#endif
