// Works out, op by op, which values of an operand make a difference.
#include "passes/static/demands.h"

#include "ops/activation.h"

// The most ops between a value and the gate that it is multiplied by, as in x * (relu6(x + 3) / 6).
enum { MAX_GATE_OPS = 4 };

// int16 tells values apart further out on a curve's tails.
static double tail(const QfNode *node, double in_int8) { return in_int8 * (qf_wanted_bits(node) == 8 ? 1 : 2); }

// A linear step that treats all elements alike, and keeps their order.
static bool is_rising_step(const QfNode *node, QfLinearStep *out_step) {
  return qf_linear_step_of(node, out_step) && out_step->factor.min > 0 &&
         out_step->factor.min == out_step->factor.max && out_step->offset.min == out_step->offset.max;
}

static double undo(const QfLinearStep *step, double result) { return (result - step->offset.min) / step->factor.min; }

// The value of `x` below which `gate` is 0; or -infinity.
static double closing_point(const QfTensor *gate, const QfTensor *x) {
  double point = NAN;  // Until the op that closes the gate is found.
  for (int i = 0; i < MAX_GATE_OPS && gate && gate != x && gate->producer; i++) {
    const QfNode *node = gate->producer;
    QfInterval limits = qf_fused_limits(node->op);
    QfLinearStep step;
    if (isnan(point) && node->row->traits & QF_GATES && node->operand_count == 1) {
      point = tail(node, node->row->closed_below);
      gate = node->operands[0];
      continue;
    }
    if (isnan(point) && limits.min == 0)
      point = 0;
    else if (!qf_clamps_nothing(limits))
      break;
    if (!is_rising_step(node, &step) || (isnan(point) && step.offset.min != 0)) break;
    point = undo(&step, point);
    gate = step.operand;
  }
  return gate == x && !isnan(point) ? point : -INFINITY;
}

static QfInterval range_of_results(const QfNode *node, const QfInterval *demands) {
  QfInterval range = QF_NO_INTERVAL;
  QF_EACH_RESULT (result, node) {
    if (result->measured.masked || result->measured.by_hand) return QF_WHOLE_LINE;
    QfInterval own = result->stats.ptr ? result->measured.range : demands[result->id];
    if (qf_interval_is_empty(own)) return QF_WHOLE_LINE;
    range = qf_interval_hull(range, own);
  }
  return range;
}

// The values of an operand that make a difference to the op. `demands` has those of its results.
static QfInterval demand_of(const QfNode *node, size_t at, const QfInterval *demands) {
  const QfOpRow *row = node->row;
  QfLinearStep step;
  if (row->flat_beyond > 0) return (QfInterval){-tail(node, row->flat_beyond), tail(node, row->flat_beyond)};
  if (row->traits & QF_COPIES) return range_of_results(node, demands);
  if (row->traits & QF_GATES) return (QfInterval){tail(node, row->closed_below), INFINITY};
  if (is_rising_step(node, &step)) {
    QfInterval limits = qf_fused_limits(node->op);
    if (qf_interval_is_empty(limits)) return QF_WHOLE_LINE;
    QfInterval wanted = qf_clamps_nothing(limits) ? demands[node->results[0]->id] : range_of_results(node, demands);
    if (!qf_clamps_nothing(limits)) wanted = qf_interval_clamp(wanted, limits);
    return (QfInterval){undo(&step, wanted.min), undo(&step, wanted.max)};
  }
  if (row->arithmetic != QF_TIMES || node->operand_count != 2) return QF_WHOLE_LINE;
  return (QfInterval){closing_point(node->operands[!at], node->operands[at]), INFINITY};
}

QfInterval *qf_no_demands(QfArena *arena, const QfGraph *graph) {
  QfInterval *demands = QF_NEW(arena, QfInterval, graph->tensors.count);
  for (size_t i = 0; i < graph->tensors.count; i++) demands[i] = QF_NO_INTERVAL;
  return demands;
}

void qf_add_demands(const QfNode *node, QfInterval *demands) {
  QF_EACH_OPERAND (operand, node) {
    if (operand->origin == QF_CONSTANT) continue;
    demands[operand->id] = qf_interval_hull(demands[operand->id], demand_of(node, operand_at, demands));
  }
}
