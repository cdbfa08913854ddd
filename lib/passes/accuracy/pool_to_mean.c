// qf-pool-to-mean: turns an average pool over a whole image into a mean, whose result has a scale of its own.
#include <string.h>

#include "ir/tensors.h"
#include "ops/layer.h"
#include "passes/accuracy/passes.h"
#include "passes/static/graph.h"
#include "recipe/pin.h"

// A sample gives one mean for each channel, so the measured extremes are soon passed, which the pool's scale allowed.
// The range grows by this share of itself at each end.
#define HEADROOM 0.125
// Of the model's time, on a target where a mean is slower than a pool.
#define MAX_SLOWDOWN 0.02

static bool is_global_pool(const QfNode *node) {
  static const char *const windows[] = {"filter_height", "filter_width"};
  if (!(node->row->traits & QF_AVERAGES_WINDOWS) || node->operand_count != 1 || node->result_count != 1 ||
      !node->operands[0] || !node->results[0])
    return false;
  QfTensorType input = qf_type_of(node->operands[0]->value), result = qf_type_of(node->results[0]->value);
  if (input.rank != 4 || result.rank != 4) return false;
  // A single window is centred on the image, and the pool does not count padding.
  for (int axis = 1; axis <= 2; axis++)
    if (input.shape[axis] < 1 || result.shape[axis] != 1 ||
        qf_as_int(qf_attr(node->op, windows[axis - 1]), 0) < input.shape[axis])
      return false;
  return strcmp(qf_as_string(qf_attr(node->op, "fused_activation_function"), ""), "NONE") == 0;
}

// An unknown size, such as a batch's, counts as 1.
static double known_elements(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  double count = 1;
  for (int i = 0; i < type.rank; i++) count *= (double)QF_MAX(type.shape[i], 1);
  return count;
}

static void add_headroom(QfTensor *mean, const QfTensor *operand) {
  QfMeasured measured = mean->measured;
  if (!mean->stats.ptr || !operand->stats.ptr || measured.by_hand || measured.masked) return;
  double room = HEADROOM * (measured.range.max - measured.range.min);
  QfInterval wider = {measured.range.min - room, measured.range.max + room};
  measured.range = qf_interval_hull(measured.range, qf_interval_clamp(wider, operand->measured.range));
  qf_tensor_remeasure(mean, measured);
}

static void replace_pool(QfPassRun *run, const QfNode *node) {
  static const int32_t axes[] = {1, 2};
  add_headroom(node->results[0], node->operands[0]);
  MlirValue pooled = node->results[0]->value;
  QfBuilder builder = qf_builder_before(node->op);
  MlirType type = qf_tensor_type_get(1, (int64_t[]){QF_COUNT(axes)}, mlirIntegerTypeGet(run->context, 32));
  MlirValue constant = qf_build_constant(&builder, type, qf_elements_copy(type, axes, sizeof axes, "axes"));
  qf_tensor_set_name(constant, qf_arena_format(&run->arena, "%s/axes", qf_tensor_name(pooled)), -1);
  MlirValue mean = qf_build_value(
      &builder, (QfOpSpec){.name = "tfl.mean",
                           .operands = QF_VALUES(mlirOperationGetOperand(node->op, 0), constant),
                           .results = QF_TYPES(mlirValueGetType(pooled)),
                           .attributes = QF_ATTRS(qf_named("keep_dims", mlirBoolAttrGet(run->context, true)))});
  qf_tensor_set_info(mean, qf_tensor_info(pooled));
  qf_pin_choice(qf_producer(mean), node->choice);
  mlirValueReplaceAllUsesOfWith(pooled, mean);
  mlirOperationDestroy(node->op);
}

static double count_multiply_adds(const QfGraph *graph) {
  double total = 0;
  QF_EACH (node, &graph->nodes) {
    QfLayer layer;
    if (qf_layer_of((*node)->op, &layer))
      total += (double)qf_layer_columns(&layer) * known_elements(qf_result(layer.op, 0));
  }
  return total;
}

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  QF_VEC(const QfNode *) pools = {0};
  double cost = qf_job_target(run->job)->mean_cost, budget = cost > 0 ? MAX_SLOWDOWN * count_multiply_adds(&graph) : 0;
  QF_EACH (node, &graph.nodes) {
    if (!qf_wanted_bits(*node) || !is_global_pool(*node)) continue;
    budget -= cost * known_elements((*node)->operands[0]->value);
    if (budget >= 0) QF_PUSH(&run->arena, &pools, *node);
  }
  QF_EACH (pool, &pools) replace_pool(run, *pool);
  return QF_OK;
}

const QfPass qf_pool_to_mean = {
    .name = "qf-pool-to-mean",
    .summary = "Turn a global average pool into a mean",
    .description =
        "An integer pool must keep its operand's scale, although averages span far less than the values do. A mean "
        "computes the same, and has a scale of its own. On a target whose mean is slower, a pool stays if the model "
        "would lose over 2% of its speed.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
