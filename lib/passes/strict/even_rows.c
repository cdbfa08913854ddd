// qf-even-table-rows: gives each row of a lookup table a factor of its own, since an integer lookup has one scale.
#include "constants/derived.h"
#include "ir/tensors.h"
#include "passes/static/scale_plan.h"
#include "passes/strict/passes.h"
#include "passes/strict/stretch.h"
#include "recipe/pin.h"

// The rounding noise must fall to this share of its size, to be worth two more ops.
#define MAX_NOISE_LEFT 0.7
// Factors are multiples of one part in this many, so that int8 holds them exactly too.
#define FACTOR_STEPS 127.0

// The operand with a matrix that will be int8, although the rows that the op takes from it could be finer; or -1.
static int table_at(const QfNode *node) {
  const QfTensor *table = qf_table_of(node), *result = qf_first_result(node);
  if (!table || !node->row->weights || qf_wanted_bits(node) != 16 || node->choice.per_tensor) return -1;
  if (node->result_count != 1 || !result || !result->stats.ptr || qf_type_of(result->value).rank < 1) return -1;
  int at = __builtin_ctzll(node->row->weights);
  bool is_int8 = table->constant.type.count >= QF_LARGE_TABLE || !qf_has_kernel(&node->kernel, 16);
  bool has_rows = table->constant.type.rank == 2 && qf_channel_axis(node->row, node->op, at) == 0;
  return is_int8 && has_rows && !table->constant.splat && qf_is_constant_op(qf_producer(table->value)) ? at : -1;
}

// Each row's share of the largest magnitude, rounded up. NULL if the rows are even enough.
static float *factors_of(QfArena *arena, const QfRangeScan *scan) {
  float *factors = QF_NEW(arena, float, scan->channels);
  double noise = 0;
  for (size_t i = 0; i < scan->channels; i++) {
    factors[i] = (float)(fmax(ceil(FACTOR_STEPS * scan->magnitudes[i] / scan->largest), 1) / FACTOR_STEPS);
    noise += (double)factors[i] * factors[i];
  }
  return isnormal(scan->largest) && sqrt(noise / (double)scan->channels) <= MAX_NOISE_LEFT ? factors : NULL;
}

static MlirValue emit_lookup(QfReplacement *r, int at, MlirValue table, QfMeasured measured) {
  QfTensorType type = r->type;
  type.shape[type.rank - 1] = qf_type_of(table).shape[1];
  MlirValue rows = qf_emit_copy(r, type, measured);
  mlirOperationSetOperand(qf_emitted_op(rows), at, table);
  return rows;
}

static void rewrite(QfPassRun *run, const QfNode *node, const QfRangeScan *scan, const float *factors) {
  int at = table_at(node);
  MlirValue table = node->operands[at]->value;
  float *reciprocals = QF_NEW(&run->arena, float, scan->channels);
  for (size_t i = 0; i < scan->channels; i++) reciprocals[i] = 1 / factors[i];
  QfReplacement r = qf_replacement_of(&run->arena, node->op);
  const QfFactors by_row = {reciprocals, scan->channels, (size_t)scan->constant.type.shape[1]};
  MlirValue even = qf_build_scaled(&r.builder, &scan->constant, by_row);
  if (!even.ptr) return;
  qf_tensor_set_info(even, qf_scaled_info(&run->arena, table));
  MlirType type = qf_tensor_type_get(2, (int64_t[]){(int64_t)scan->channels, 1}, r.type.element);
  const char *resource = qf_resource_name(&run->arena, table, "factors");
  MlirValue column =
      qf_build_constant(&r.builder, type, qf_elements_copy(type, factors, scan->channels * sizeof *factors, resource));
  qf_name_part(&r, column);
  qf_pin_choice(node->op, node->choice);
  qf_pass_decide(run, node->op, qf_result(node->op, 0),
                 (QfDecision){.kind = QF_OP_REWRITTEN, .reason = "one scale is too coarse for all rows of its table"});
  MlirValue rows = emit_lookup(&r, at, even, qf_within(-scan->largest, scan->largest));
  MlirValue sizes = emit_lookup(&r, at, column, qf_within(0, 1));
  qf_replacement_finish(&r, qf_emit_arithmetic(&r, "tfl.mul", rows, sizes, r.measured));
  qf_erase_if_unused(qf_producer(table));
}

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  const QfMap shared = qf_shared_constants(&run->arena, &graph);
  QF_EACH (node, &graph.nodes) {
    if (table_at(*node) < 0 || qf_map_get(&shared, (uintptr_t)qf_table_of(*node)->constant.data)) continue;
    QfRangeScan scan = {.constant = qf_table_of(*node)->constant, .axis = 0};
    QF_TRY(qf_scan_ranges(run->job, &run->arena, &scan, 1));
    const float *factors = factors_of(&run->arena, &scan);
    if (factors) rewrite(run, *node, &scan, factors);
  }
  return QF_OK;
}

const QfPass qf_even_table_rows = {
    .name = "qf-even-table-rows",
    .summary = "Give each row of a lookup table a factor of its own",
    .description =
        "An integer lookup has one scale for its whole table. So the rows are raised to one size, and a second lookup "
        "finds the factor that takes each back, in int16. A table that another op reads too stays as it is.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
