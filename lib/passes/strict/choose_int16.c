// qf-choose-int16: gives int16 to the stretches of an int8 model that int8 would spoil, where float is no way out.
#include <stdlib.h>

#include "passes/accuracy/attention.h"
#include "passes/pipeline.h"
#include "passes/static/scale_plan.h"
#include "passes/strict/norm.h"
#include "passes/strict/passes.h"
#include "recipe/pin.h"

// In a transformer, how many steps of int8 the RMS of a typical channel must span. A product with weights is dear in
// int16, so it puts up with 31 dB; other ops ask for 38 dB. With these, MiniLM, DistilBERT and DINOv2 keep 20 dB, and
// two thirds of their layers stay int8.
#define MIN_STEPS_AT_PRODUCTS 10.0
#define MIN_STEPS_ELSEWHERE 24.0
// The same for the quietest row that a norm sees, in any model.
#define MIN_STEPS_OF_QUIET_ROW 2.0
// A logit's rounding is the relative error of its probability: 4% at this step.
#define MAX_LOGIT_STEP 0.125

typedef struct {
  // Steps of int8 that a typical channel spans: as it is, and once smoothing has evened out the channels.
  double steps, smoothed_steps;
  double needed_step;  // By a softmax or a norm further on.
} Fineness;

typedef struct {
  QfNetwork *network;
  Fineness *tensors;
  bool *is_wide;  // By node.
} Widening;

static bool only_moves(const QfNode *node) { return node->kernel.traits & QF_SAME_SCALE && !qf_table_of(node); }

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Smoothing takes a channel's step about half way to the one that its own range would give.
static double median_steps(QfArena *arena, QfChannelStats channels, double step, bool is_smoothed) {
  double *steps = QF_NEW(arena, double, channels.count);
  size_t count = 0;
  QF_EACH (channel, &channels) {
    double own = qf_affine_step((QfInterval){channel->range.min, channel->range.max}, 8);
    if (own > 0) steps[count++] = sqrt(channel->mean_square / (step * (is_smoothed ? own : step)));
  }
  qsort(steps, count, sizeof *steps, by_size);
  return count ? steps[count / 2] : INFINITY;
}

// Moving values makes them no coarser, although it may give them other channels.
static void measure_fineness(const Widening *w, const QfTensor *tensor) {
  const QfNode *node = tensor->producer;
  Fineness *fineness = &w->tensors[tensor->id];
  QfChannelStats channels = qf_scalable_channels(w->network, tensor);
  double step = qf_affine_step(tensor->measured.range, 8);
  if (only_moves(node) && node->operand_count && node->operands[0])
    fineness->steps = w->tensors[node->operands[0]->id].steps;
  else if (qf_is_attention(w->network, node))
    fineness->steps = 0;  // Its scale is fixed, and most probabilities are below a step.
  else
    fineness->steps = median_steps(w->network->arena, channels, step, false);
  fineness->smoothed_steps =
      fmax(fineness->steps, channels.count ? median_steps(w->network->arena, channels, step, true) : 0);
}

static void widen_coarse_ops(const Widening *w) {
  const QfGraph *graph = &w->network->graph;
  QF_EACH (tensor, &graph->tensors) {
    if ((*tensor)->producer && (*tensor)->stats.ptr) measure_fineness(w, *tensor);
  }
  QF_EACH (item, &graph->nodes) {
    const QfNode *node = *item;
    bool is_product = node->row->arithmetic == QF_DOT, is_dear = is_product || only_moves(node);
    QF_EACH_OPERAND (operand, node) {
      const Fineness *fineness = &w->tensors[operand->id];
      double steps = is_product && node->row->traits & QF_FILTERS ? fineness->smoothed_steps : fineness->steps;
      w->is_wide[node->id] |= steps < MIN_STEPS_AT_PRODUCTS;
    }
    QF_EACH_RESULT (result, node)
      w->is_wide[node->id] |= w->tensors[result->id].steps < (is_dear ? MIN_STEPS_AT_PRODUCTS : MIN_STEPS_ELSEWHERE);
  }
}

static void demand(const Widening *w, const QfTensor *tensor, double step) {
  if (tensor) w->tensors[tensor->id].needed_step = fmin(w->tensors[tensor->id].needed_step, step);
}

static void widen_norm(const Widening *w, const QfNode *node) {
  QfNorm norm;
  if (!qf_wanted_bits(node) || !qf_norm_at(node->op, &norm) || norm.is_one_op ||
      !qf_is_stats_op(qf_producer(norm.root)))
    return;
  w->is_wide[node->id] = true;
  demand(w, qf_graph_tensor(&w->network->graph, norm.input),
         qf_quietest_row(w->network, &norm) / MIN_STEPS_OF_QUIET_ROW);
}

// What the op multiplies an operand's error by; 0 if a demand does not go up through it.
static double error_gain(const QfNode *node) {
  QfLinearStep step;
  if (qf_linear_step_of(node, &step)) return qf_interval_magnitude(step.factor);
  return only_moves(node) || node->row->arithmetic == QF_PLUS || node->row->arithmetic == QF_MINUS;
}

// Goes up from each softmax of attention and each norm, through sums and moves, as far as int8 is too coarse.
static void meet_demands(const Widening *w) {
  const QfGraph *graph = &w->network->graph;
  for (size_t i = graph->nodes.count; i-- > 0;) {
    const QfNode *node = graph->nodes.items[i];
    double needed = qf_is_attention(w->network, node) ? MAX_LOGIT_STEP : INFINITY;
    widen_norm(w, node);
    QF_EACH_RESULT (result, node) {
      if (!(qf_affine_step(result->measured.range, 8) > w->tensors[result->id].needed_step)) continue;
      w->is_wide[i] = true;
      if (error_gain(node) > 0) needed = fmin(needed, w->tensors[result->id].needed_step / error_gain(node));
    }
    QF_EACH_OPERAND (operand, node) demand(w, operand, needed);
  }
}

// The ops that would stay float for their values' sake, were it not for --strict.
static QfStatus widen_hazards(const Widening *w) {
  QfNetwork *network = w->network;
  QfScalePlan plan = {
      .run = network->run, .arena = network->arena, .only_foresees = true, .headroom = 1, .graph = network->graph};
  QF_TRY(qf_plan_kernels(&plan));
  qf_plan_hazards(&plan);
  QF_EACH (item, &network->graph.nodes) {
    const QfNode *node = *item;
    const char *reason = qf_node_plan(&plan, node)->reason;
    w->is_wide[node->id] |= reason == qf_near_pole || reason == qf_outliers;
    if (qf_formula_of(node->op).kind == QF_FORMULA_CAST)
      w->is_wide[node->id] = !qf_cast_fits(node, 8) && qf_cast_fits(node, 16);
  }
  return QF_OK;
}

// An op with no int8 kernel either gets another form later, which takes its width.
static bool can_widen(const QfNode *node) {
  if (qf_wanted_bits(node) != 8 || node->row->link) return false;
  if (!qf_has_kernel(&node->kernel, 8) || qf_table_of(node)) return true;
  return qf_has_kernel(&node->kernel, 16) && !qf_integer_fault(node, 16, QF_DOUBTFUL);
}

static QfStatus choose_int16(QfNetwork *network) {
  const QfGraph *graph = &network->graph;
  if (qf_scheme_fault(qf_job_target(network->run->job), QF_SCHEME_INT16X8)) return QF_OK;
  const Widening w = {network, QF_NEW(network->arena, Fineness, graph->tensors.count),
                      QF_NEW(network->arena, bool, graph->nodes.count)};
  for (size_t i = 0; i < graph->tensors.count; i++) w.tensors[i] = (Fineness){INFINITY, INFINITY, INFINITY};
  bool has_int8 = false;
  QF_EACH (node, &graph->nodes) has_int8 |= can_widen(*node);
  if (!has_int8) return QF_OK;
  if (qf_has_attention(network)) widen_coarse_ops(&w);
  meet_demands(&w);
  QF_TRY(widen_hazards(&w));
  QF_EACH (node, &graph->nodes) {
    QfChoice choice = (*node)->choice;
    choice.scheme = QF_SCHEME_INT16X8;
    if (w.is_wide[(*node)->id] && can_widen(*node)) qf_pin_choice((*node)->op, choice);
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) { return qf_with_network(run, run->options, choose_int16); }

const QfPass qf_choose_int16 = {
    .name = "qf-choose-int16",
    .summary = "Give int16 to the ops that int8 would spoil",
    .description =
        "Sets `qf.choice` to int16x8 on norms, on the sums that lead to their quiet rows, and on the ops that would "
        "otherwise stay float for outliers or a small divisor. In a model with attention, it does so wherever a "
        "typical "
        "channel spans few steps of int8. It does nothing for a target without int16.",
    .options = qf_network_options,
    .options_size = sizeof(QfNetworkOptions),
    .run = run,
};
