// A module's float32 tensors with their ranges, and the ops between them: what the static passes reason about.
#ifndef QF_PASSES_STATIC_GRAPH_H
#define QF_PASSES_STATIC_GRAPH_H

#include "constants/constant.h"
#include "ir/pass.h"
#include "passes/static/stats_op.h"
#include "recipe/recipe.h"
#include "targets/target.h"

typedef enum { QF_ARGUMENT, QF_COMPUTED, QF_CONSTANT, QF_STATE } QfOrigin;

typedef struct QfTensor {
  size_t id;        // Its position in the graph, for a pass's own arrays.
  MlirValue value;  // Before any stats op.
  QfOrigin origin;
  struct QfNode *producer;  // Of a computed one.
  size_t use_count;
  MlirOperation stats;  // Null if it was not measured.
  QfMeasured measured;
  // Of a constant. One that is a `tfl.dequantize` of a float16 constant has that one's data.
  QfConstant constant;
  bool scanned;  // `measured.range` has been filled in.
} QfTensor;

typedef struct QfNode {
  size_t id;
  MlirOperation op;
  const QfOpRow *row;  // Never NULL: an unknown op has an empty row.
  QfKernel kernel;     // Of the job's target.
  QfChoice choice;
  size_t operand_count, result_count;
  QfTensor **operands, **results;  // NULL where a value is absent or is not float32.
} QfNode;

typedef struct {
  QF_VEC(QfTensor *) tensors;
  QF_VEC(QfNode *) nodes;  // Function by function, in order. Each has a float32 operand or result, or is a link.
  QfMap by_value;
} QfGraph;

// Stands in for the job's recipe in the driver and the plugin.
typedef struct {
  int scheme;  // Among those with integer activations; 0 is int8.
} QfGraphOptions;
extern const QfOption qf_graph_options[];

// The graph lives in the run's arena.
QfStatus qf_graph_read(QfPassRun *run, const QfGraphOptions *options, QfGraph *out_graph);
// NULL unless the value is a float32 tensor of the graph, or its stats op's result.
QfTensor *qf_graph_tensor(const QfGraph *graph, MlirValue value);

static inline bool qf_has_range(const QfTensor *tensor) { return tensor->origin == QF_CONSTANT || tensor->stats.ptr; }
// Empty if it was not measured. A constant is read on the first call, and is unbounded if a value is not finite.
QfInterval qf_tensor_range(QfTensor *tensor);
// Changes a measured tensor, and its stats op.
void qf_tensor_remeasure(QfTensor *tensor, QfMeasured measured);
// The width that the recipe asks of the op's activations: 8, 16, or 0 for float.
static inline unsigned qf_wanted_bits(const QfNode *node) {
  return (unsigned)qf_schemes[node->choice.scheme].activation_bits;
}

// These run over the tensors that are not NULL, with `tensor##_at` as the position.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `tensor`.
#define QF_EACH_PRESENT(tensor, array, count)                        \
  for (size_t tensor##_at = 0; tensor##_at < (count); tensor##_at++) \
    for (QfTensor *tensor = (array)[tensor##_at]; (tensor); (tensor) = NULL)
// NOLINTEND(bugprone-macro-parentheses)
#define QF_EACH_OPERAND(tensor, node) QF_EACH_PRESENT(tensor, (node)->operands, (node)->operand_count)
#define QF_EACH_RESULT(tensor, node) QF_EACH_PRESENT(tensor, (node)->results, (node)->result_count)

// Has the address of each constant's data that is read more than once, be it as one tensor or as several.
QfMap qf_shared_constants(QfArena *arena, const QfGraph *graph);

// The op's first float32 result, or NULL.
QfTensor *qf_first_result(const QfNode *node);

// The activations that the op's weights meet; NULL if it has no weights, or takes no float32 there.
QfTensor *qf_weighted_input(const QfNode *node);

// An op that adds, subtracts, multiplies by or divides by a constant: its result is `operand * factor + offset`, before
// any fused activation. Each interval holds the values that the constant's elements give.
typedef struct {
  QfTensor *operand;
  QfInterval factor, offset;
} QfLinearStep;

// False for any other op, and for a constant that is not finite.
bool qf_linear_step_of(const QfNode *node, QfLinearStep *out_step);

// logarithms.c
// By node: the ops whose rounding a logarithm would magnify. `is_logged` holds the operands of the logarithms in
// question, by tensor, and gets the tensors that those ops read.
bool *qf_nodes_before_logarithms(QfArena *arena, const QfGraph *graph, bool *is_logged);

#endif
