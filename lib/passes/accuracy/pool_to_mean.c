// qf-pool-to-mean: turns an average pool over a whole image into a mean, whose result has a scale of its own.
#include <string.h>

#include "ir/tensors.h"
#include "passes/accuracy/passes.h"
#include "passes/static/graph.h"
#include "recipe/pin.h"

// A sample gives one mean for each channel, so the measured extremes are soon passed, which the pool's scale allowed.
// The range grows by this share of itself at each end.
#define HEADROOM 0.125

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

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  QF_VEC(const QfNode *) pools = {0};
  QF_EACH (node, &graph.nodes) {
    if (qf_wanted_bits(*node) && is_global_pool(*node)) QF_PUSH(&run->arena, &pools, *node);
  }
  QF_EACH (pool, &pools) replace_pool(run, *pool);
  return QF_OK;
}

const QfPass qf_pool_to_mean = {
    .name = "qf-pool-to-mean",
    .summary = "Turn a global average pool into a mean",
    .description =
        "An integer pool must keep its operand's scale, although averages span far less than the values do. A mean "
        "computes the same, and has a scale of its own.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
