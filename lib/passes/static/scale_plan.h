// What qf-choose-params decides before it changes the IR: each op's width, and each tensor's scale.
#ifndef QF_PASSES_STATIC_SCALE_PLAN_H
#define QF_PASSES_STATIC_SCALE_PLAN_H

#include "constants/deferred.h"
#include "passes/static/graph.h"
#include "passes/static/passes.h"

// Keeps a scale clear of its limit, whatever the rounding.
#define QF_LIMIT_MARGIN 1.05

// Tensors that share a scale and a zero point. Only the root of a set of joined groups is current.
typedef struct QfGroup {
  struct QfGroup *parent;
  QfInterval range;
  unsigned bits;        // Of the integers that are produced in it; 0 if none are.
  QfAffine fixed;       // Set by a kernel or a table; 0 bits otherwise.
  bool pinned;          // The range is fixed or set by hand, and never grows.
  bool symmetric;       // Its zero point must be 0.
  double min_scale[2];  // For 8 and 16 bits.
  size_t readers;       // Ops that compute with it count twice, and those that pass it to another group once.
  double max_step;      // How coarse it may become to spare a requantize.
  double headroom;      // With 16 bits, it covers this many times its range.
  // A port is where values cross into or out of a function or a resource variable. All its sides have one type.
  bool is_port;
  bool must_be_float;
} QfGroup;

// What becomes of a tensor's values, through ops that only move them.
typedef struct {
  bool is_cast;           // To integers.
  bool is_computed_with;  // As real numbers.
  int64_t rows;           // Of the largest table that those integers index; 0 if there is none.
} QfIndexUse;

typedef struct {
  QfGroup *group;
  unsigned bits;     // As it is produced; 0 for float.
  bool is_port;      // Its producer is a port, not a kernel.
  bool extreme;      // It holds values that no scale can serve beside its others.
  bool is_unsigned;  // A uint8 input.
  QfIndexUse indices;
} QfTensorPlan;

// How an op takes one operand.
typedef struct {
  unsigned bits;     // 0 for float, and for an operand that is not real.
  QfGroup *group;    // Of an activation, a state or a port.
  bool is_unsigned;  // A uint8 output.
  // Of constant weights, tables and biases, which are symmetric.
  QfRangeScan *scan;
  MlirValue stored;  // Weights that the model already holds as integers.
  int axis;          // -1 for one scale.
  size_t scale_count;
  double *scales;
  float *searched;       // The scales of low-bit weights, before they make room for a bias.
  const char *fallback;  // Why weights do not have the scheme's form, or NULL.
} QfUsePlan;

typedef struct {
  unsigned bits;       // 0 if it stays float.
  bool hybrid;         // It stays float, and reads an integer table.
  const char *reason;  // Why it stays float against the recipe, or NULL.
  QfUsePlan *uses;     // By operand.
  QfOps callees;       // Of a link to functions.
  bool leaves_model;   // The return of an entry function.
  bool ends_loop_body;
} QfNodePlan;

// A float input or output of an entry function.
typedef struct {
  MlirOperation function;
  QfPortSide side;
  intptr_t position;
  QfTensor *tensor;
  QfUsePlan *use;  // Of an output, by the return.
  QfIoType type;
} QfModelPort;

typedef struct {
  QfPassRun *run;
  QfArena *arena;
  bool strict, keeps_islands;
  bool for_speed;      // Slow kernels are left out.
  bool only_foresees;  // Nothing is reported.
  double headroom;     // Of int16 activations; at least 1.
  QfPortRules port_rules;
  QF_VEC(QfModelPort) ports;
  QfGraph graph;
  QfTensorPlan *tensors;
  QfNodePlan *nodes;
} QfScalePlan;

static inline QfTensorPlan *qf_tensor_plan(const QfScalePlan *plan, const QfTensor *tensor) {
  return &plan->tensors[tensor->id];
}
static inline QfNodePlan *qf_node_plan(const QfScalePlan *plan, const QfNode *node) { return &plan->nodes[node->id]; }
static inline unsigned qf_io_bits(QfIoType type) { return type == QF_IO_FLOAT32 ? 0 : type == QF_IO_INT16 ? 16 : 8; }

// groups.c
QfGroup *qf_group_new(QfScalePlan *plan, QfInterval range);
QfGroup *qf_group_root(QfGroup *group);
static inline QfGroup *qf_group_of(const QfScalePlan *plan, const QfTensor *tensor) {
  return qf_group_root(qf_tensor_plan(plan, tensor)->group);
}
void qf_group_widen(QfGroup *group, QfInterval range);
// Returns the new root.
QfGroup *qf_group_join(QfGroup *a, QfGroup *b);
// Whether the two can have one scale; with `harmlessly`, one that clips neither and is within each `max_step`.
bool qf_groups_fit(QfGroup *a, QfGroup *b, bool harmlessly);
QfAffine qf_group_affine(QfGroup *group, unsigned bits);

// The steps of planning, in order.

// choose_kernels.c: gives each op the width that the recipe asks for, if it has a kernel for its operands. Takes a plan
// that has only its run, arena, options and graph.
QfStatus qf_plan_kernels(QfScalePlan *plan);
// hazards.c: takes it back where integers cannot hold the values.
void qf_plan_hazards(QfScalePlan *plan);
// indices.c: and from the ops that an input goes through before it is cast to integers.
void qf_plan_indices(QfScalePlan *plan);
// ports.c: ties the sides of loops, branches, calls and variables, and gives them and the model's own ports a width.
QfStatus qf_plan_ports(QfScalePlan *plan);
// fragile.c: spares the tensors that one scale cannot hold.
void qf_plan_fragile(QfScalePlan *plan);
// borders.c: leaves the ops around float ones float too, where that saves conversions.
void qf_plan_borders(QfScalePlan *plan);
// recurrences.c: widens the state that a loop accumulates.
void qf_plan_recurrences(QfScalePlan *plan);
// widths.c: lets ops that only move values follow their neighbours, so that few conversions are needed.
void qf_plan_widths(QfScalePlan *plan);
// low_bits.c: gives weights the scheme's low-bit format, where the kernels take it.
QfStatus qf_plan_low_bits(QfScalePlan *plan);
// scales.c: groups the tensors, and keeps each group's scale within the kernels' limits.
QfStatus qf_plan_scales(QfScalePlan *plan);
// rewrite.c: writes the plan into the IR.
QfStatus qf_apply_scale_plan(QfScalePlan *plan);

// choose_kernels.c
void qf_keep_float(QfScalePlan *plan, const QfNode *node, const char *reason);
// The target's reason against the op's kernel of this width, or NULL.
const char *qf_integer_fault(const QfNode *node, unsigned bits, QfFaultKind kind);
// Whether an integer op may change to this width.
bool qf_takes_width(const QfScalePlan *plan, const QfNode *node, unsigned bits);
// Gives scanned weights one scale, if the kernel reads only one and that loses little.
void qf_spare_scales(QfScalePlan *plan, const QfNode *node, size_t at);
// A table of this many elements is a model's weights, and so is int8 under int16x8 too.
enum { QF_LARGE_TABLE = 1 << 16 };
// The constant that the op looks rows up in, or NULL.
QfTensor *qf_table_of(const QfNode *node);
static inline bool qf_is_weightless_integer(const QfScalePlan *plan, const QfNode *node) {
  return qf_node_plan(plan, node)->bits && !node->row->weights && !qf_table_of(node);
}

// unfit_kernels.c. `qf_plan_hazards` calls the first two.
void qf_avoid_unfit_kernels(QfScalePlan *plan);
void qf_avoid_slow_kernels(QfScalePlan *plan);
// The step that covers a comparison's operands, and the largest that its kernel takes. For other ops, 0 and infinity.
double qf_compared_step(const QfNode *node, unsigned bits);
double qf_max_compared_step(const QfScalePlan *plan, const QfNode *node, unsigned bits);

// fragile.c
// Among the op's operands and results.
QfFragile qf_most_fragile(const QfNode *node);
// Once the widths are settled.
void qf_warn_fragile(const QfScalePlan *plan);

// Reasons for `qf_keep_float`, from widths.c and hazards.c.
extern const char qf_among_floats[], qf_near_pole[], qf_outliers[], qf_before_logarithm[];

// model_ports.c. `qf_plan_ports` calls the first, and `qf_plan_scales` the second.
QfStatus qf_plan_model_ports(QfScalePlan *plan);
QfStatus qf_tie_states(QfScalePlan *plan);
const char *qf_model_port_name(const QfModelPort *port);
// The error that the port cannot have its type.
QfStatus qf_refuse_port(const QfModelPort *port, const char *why);

// input_scales.c: fixes the scale of an integer input that takes pixels or indices.
QfStatus qf_plan_input_scale(QfScalePlan *plan, const QfModelPort *port);
// Warns if the samples of an image are not normalized as the metadata says.
void qf_check_pixel_range(const QfScalePlan *plan, const QfModelPort *port);

// operands.c: the scales of weights, biases and state, which follow from those of the activations.
void qf_plan_operand_scales(QfScalePlan *plan, const QfNode *node);
// The scale of an operand of an integer op; the largest, if it has several.
double qf_use_scale(const QfUsePlan *use);
// One of an LSTM's intermediates; 0 bits if its kernel does not read that one.
QfAffine qf_intermediate_affine(const QfScalePlan *plan, const QfNode *node, int intermediate);

#endif
