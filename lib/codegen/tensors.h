// What becomes of each tensor of a function: it is computed where it is read, or it has a place in memory.
#ifndef QF_CODEGEN_TENSORS_H
#define QF_CODEGEN_TENSORS_H

#include "codegen/nest.h"
#include "ir/pass.h"
#include "lowering/emit_tensor.h"

typedef struct {
  QfStorage *storage;  // NULL for no place.
  int64_t offset, strides[QF_MAX_LOWERED_RANK];
} QfPlace;

typedef enum {
  QF_FROM_ARGUMENT,
  QF_FROM_CONSTANT,
  QF_FROM_EMPTY,
  QF_FROM_LINALG,
  QF_FROM_SLICE,
  QF_FROM_RESHAPE,
  QF_FROM_PAD,
  QF_FROM_CONCAT,
  QF_FROM_ELEMENTS,
} QfTensorSource;

// The loops of a linalg op.
typedef struct {
  MlirAttribute maps;
  int count;
  int64_t sizes[QF_MAX_AXES];
  int result_axes[QF_MAX_AXES];  // -1 for a loop that is reduced.
  bool reduces, looks_up;
} QfLinalgLoops;

typedef struct {
  MlirValue value;
  QfTensorType type;
  QfElement element;
  QfTensorSource source;
  QfLinalgLoops loops;
  bool is_inlined;
  int weight;            // The ops that computing it takes in.
  bool holds_reduction;  // One of them reduces.
  bool is_constant;      // It depends on constants alone.
  bool is_reshaped;      // So its place must be dense.
  QfPlace place;
} QfTensorPlan;

typedef struct {
  QfArena *arena;
  QF_VEC(QfTensorPlan *) tensors;  // In the order of their ops.
  QfMap by_value;
  QF_VEC(QfStorage *) ports;  // The inputs, then the outputs.
  size_t input_count;
  MlirOperation terminator;
} QfFunctionPlan;

// Lists the tensors, with the places of arguments and constants. Errors are emitted at their ops.
QfStatus qf_list_tensors(QfPassRun *run, MlirOperation function, QfFunctionPlan *out_plan);
// Decides which are inlined, and so which ops share a nest.
void qf_fuse_tensors(QfFunctionPlan *plan, const QfIsa *isa);
// Gives the others their places. One that is padded, joined or returned is computed right where that puts it.
void qf_place_tensors(QfFunctionPlan *plan);
// The nests that compute the function, in order.
QfStatus qf_build_nests(QfPassRun *run, QfFunctionPlan *plan, QfNests *out_nests);

// Emits an error as the reason that the op cannot be compiled. Success passes through.
QfStatus qf_refusal_at(QfPassRun *run, MlirOperation op, QfStatus status);
// Looks through a cast that only forgets sizes. NULL for what is not a tensor of the function.
QfTensorPlan *qf_tensor_plan(const QfFunctionPlan *plan, MlirValue value);
static inline QfTensorPlan *qf_operand_plan(const QfFunctionPlan *plan, const QfTensorPlan *tensor, intptr_t index) {
  return qf_tensor_plan(plan, qf_operand(qf_producer(tensor->value), index));
}
// The value behind any casts that only forget sizes.
MlirValue qf_sized_value(MlirValue value);
// An item of one of the op's arrays of static sizes, such as `static_offsets`.
int64_t qf_static_size(MlirOperation op, const char *name, int axis);

QfPlace qf_dense_place(QfStorage *storage, int64_t offset, const QfTensorType *type);
// Where operand `index` of a pad or a concatenation lies within the result's place.
QfPlace qf_place_of_part(const QfTensorPlan *whole, intptr_t index);

#endif
