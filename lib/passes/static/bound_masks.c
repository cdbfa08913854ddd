// qf-bound-masks: raises mask and padding values (-1e9, -inf) to just below the values that they are to hide among.
#include <float.h>

#include "ir/tensors.h"
#include "passes/static/graph.h"
#include "passes/static/mask_limits.h"
#include "passes/static/passes.h"

// What is known of a tensor that may hold mask values. A positive mask, which is there to be subtracted, is described
// by its negation, so that masks are always low.
typedef struct {
  int sign;           // 1; -1 for a positive mask; 0 if the tensor holds none.
  QfInterval live;    // The range of its other values.
  double ceiling;     // In a constant, the highest of the mask values.
  double floor;       // Mask values may be raised up to this.
  size_t blind_uses;  // The uses to which such a raise makes no difference.
  bool raised;
} Mask;

typedef struct {
  QfPassRun *run;
  QfGraph graph;
  Mask *masks;  // By tensor.
} Masking;

static Mask *mask_of(const Masking *m, const QfTensor *tensor) { return &m->masks[tensor->id]; }

// Or many copies of one.
static bool is_scalar(QfTensor *tensor) {
  return tensor->origin == QF_CONSTANT && qf_tensor_range(tensor).min == qf_tensor_range(tensor).max;
}

static bool is_binary(const QfNode *node) {
  return node->operand_count == 2 && node->operands[0] && node->operands[1] && node->result_count == 1;
}

// The magnitude from which a constant operand of the op may be a mask.
static double mildest_mask(const QfNode *node, QfTensor *constant) {
  if (node->row->traits & QF_CLAMPS) return QF_SURE_MASK;
  if (node->row->traits & QF_COPIES || !is_scalar(constant)) return QF_MILD_MASK;
  return node->row->arithmetic == QF_TIMES ? QF_LIKELY_MASK : QF_SURE_MASK;
}

static Mask constant_mask(const QfNode *node, QfTensor *tensor) {
  QfInterval range = qf_tensor_range(tensor);
  double magnitude = qf_interval_magnitude(range), limit = fmin(magnitude / 2, QF_SURE_MASK);
  bool low = range.min <= -limit, high = range.max >= limit;
  if (low == high || magnitude < mildest_mask(node, tensor)) return (Mask){0};
  Mask mask = {.sign = low ? 1 : -1, .live = QF_NO_INTERVAL, .ceiling = -INFINITY};
  for (int64_t i = 0; i < (tensor->constant.splat ? 1 : tensor->constant.type.count); i++) {
    double value = mask.sign * qf_constant_float(&tensor->constant, i);
    if (value < -limit / 8 && value > -limit) return (Mask){0};  // No gap sets them apart.
    if (value > -limit)
      mask.live = qf_interval_hull(mask.live, (QfInterval){value, value});
    else
      mask.ceiling = fmax(mask.ceiling, value);
  }
  return mask;
}

// Of the values that are not masks, times `sign`.
static QfInterval live_range(const Masking *m, QfTensor *tensor, int sign) {
  const Mask *mask = mask_of(m, tensor);
  if (mask->sign) return qf_interval_times(mask->live, sign * mask->sign);
  return qf_interval_times(qf_tensor_range(tensor), sign);
}

// What the op multiplies an operand by on its way to the result; 0 if a mask does not pass through it.
static double gain(const QfNode *node, size_t operand) {
  QfArithmetic arithmetic = node->row->arithmetic;
  if (node->kernel.traits & QF_SAME_SCALE) return node->row->traits & QF_COPIES ? 1 : 0;
  if (!is_binary(node)) return 0;
  if (arithmetic == QF_PLUS || arithmetic == QF_MINUS) return arithmetic == QF_MINUS && operand == 1 ? -1 : 1;
  QfTensor *other = node->operands[1 - operand];
  double factor = is_scalar(other) ? qf_tensor_range(other).min : 0;
  if (factor == 0 || !isfinite(factor)) return 0;
  return arithmetic == QF_TIMES ? factor : arithmetic == QF_OVER && operand == 0 ? 1 / factor : 0;
}

// (1 - mask) * -1e9: a gate, which is 0 or `open`, times a mask value.
typedef struct {
  QfTensor *gate;
  size_t constant;  // The operand with the mask value.
  double open;      // 1 or -1.
} Gated;

static bool gated_of(const Masking *m, const QfNode *node, Gated *out_gated) {
  if (node->row->arithmetic != QF_TIMES || !is_binary(node)) return false;
  size_t constant = is_scalar(node->operands[1]) ? 1 : 0;
  QfTensor *gate = node->operands[1 - constant];
  int sign = mask_of(m, node->operands[constant])->sign;
  if (!is_scalar(node->operands[constant]) || !sign || !gate->stats.ptr || gate->origin == QF_CONSTANT) return false;
  // If no sample had a masked position, the gate was always 0, and the product is taken to be negative.
  QfInterval range = gate->measured.range;
  double open = range.max == 1 ? 1 : range.min == -1 ? -1 : sign;
  *out_gated = (Gated){gate, constant, open};
  return (range.min == 0 || range.min == open) && (range.max == 0 || range.max == open);
}

// Whether the op ends the masks in its operand.
static bool is_sink(const QfNode *node) {
  const QfTensor *result = qf_first_result(node);
  return node->row->flat_beyond > 0 || (node->row->traits & QF_IGNORES_LOWEST && !(result && result->measured.masked));
}

static Mask result_mask(const Masking *m, const QfNode *node) {
  Gated gated;
  if (gated_of(m, node, &gated))
    return (Mask){.sign = mask_of(m, node->operands[gated.constant])->sign * (int)gated.open, .live = {0, 0}};
  int sign = 0;
  QF_EACH_OPERAND (operand, node) {
    int own = mask_of(m, operand)->sign, passed = gain(node, operand_at) > 0 ? own : -own;
    if (own && (gain(node, operand_at) == 0 || sign == -passed)) return (Mask){0};
    if (own) sign = passed;
  }
  if (!sign || is_sink(node)) return (Mask){0};
  bool adds = node->row->arithmetic == QF_PLUS || node->row->arithmetic == QF_MINUS;
  QfInterval live = adds ? (QfInterval){0, 0} : QF_NO_INTERVAL;
  QF_EACH_OPERAND (operand, node) {
    const Mask *mask = mask_of(m, operand);
    if (!mask->sign && !(adds || node->row->traits & QF_COPIES)) continue;  // The scalar factor.
    if (!qf_has_range(operand) || (!mask->sign && operand->measured.masked)) return (Mask){0};
    if (mask->sign && qf_interval_is_empty(mask->live)) {
      if (adds) return (Mask){0};  // An offset to every value hides none.
      continue;
    }
    QfInterval part = qf_interval_times(live_range(m, operand, sign), gain(node, operand_at));
    live = adds ? (QfInterval){live.min + part.min, live.max + part.max} : qf_interval_hull(live, part);
  }
  return (Mask){.sign = sign, .live = live};
}

static void find_masks(Masking *m) {
  QfMap seen = {0};
  QF_EACH (item, &m->graph.tensors) {
    const QfTensor *tensor = *item;
    if (tensor->origin == QF_ARGUMENT && tensor->measured.masked)
      *mask_of(m, tensor) = (Mask){.sign = 1, .live = tensor->measured.unmasked};
  }
  QF_EACH (item, &m->graph.nodes) {
    const QfNode *node = *item;
    if (node->row->traits & QF_LOOKS_UP || node->row->weights) continue;
    QF_EACH_OPERAND (operand, node) {
      if (operand->origin == QF_CONSTANT && qf_map_add(&m->run->arena, &seen, operand->id + 1))
        *mask_of(m, operand) = constant_mask(node, operand);
    }
    Mask mask = result_mask(m, node);
    QF_EACH_RESULT (result, node) {
      if (result->stats.ptr && !result->measured.by_hand) *mask_of(m, result) = mask;
    }
  }
}

// How far below the lowest live value a mask must lie for the sink to ignore it: all masked terms of a softmax together
// then weigh less than one step of its result.
static double margin_of(const QfNode *sink) {
  if (sink->row->arithmetic != QF_EXPONENTIALS) return 0;
  QfTensorType type = qf_type_of(qf_operand(sink->op, 0));
  double terms = type.rank > 0 && type.shape[type.rank - 1] > 0 ? (double)type.shape[type.rank - 1] : 4096;
  double levels = qf_wanted_bits(sink) == 8 ? 0x1p8 : 0x1p16, beta = qf_as_float(qf_attr(sink->op, "beta"), 1);
  return beta > 0 ? ceil(log(levels * terms)) / beta : NAN;
}

// The highest value that the sink ignores beside the live ones, or NaN.
static double sink_floor(const QfNode *sink, QfInterval live) {
  if (sink->row->flat_beyond > 0) return fmin(live.min, -2 * sink->row->flat_beyond);
  // Where a window holds nothing but padding, that is its maximum.
  const QfTensor *result = qf_first_result(sink);
  double slack = (live.max - live.min) / 256;
  if (sink->row->traits & QF_COPIES && result && result->measured.range.min < live.min - slack) return NAN;
  return live.min - margin_of(sink);
}

static bool all_uses_blind(const Masking *m, const QfTensor *tensor) {
  const Mask *mask = mask_of(m, tensor);
  return mask->sign && mask->blind_uses == tensor->use_count && isfinite(mask->floor);
}

// The lowest floor of the op's results; NaN unless all may be raised.
static double result_floor(const Masking *m, const QfNode *node) {
  double floor = NAN;
  QF_EACH_RESULT (result, node) {
    if (!all_uses_blind(m, result)) return NAN;
    floor = fmin(floor, mask_of(m, result)->floor);
  }
  return floor;
}

// The floor that the op allows the masks in an operand, or NaN.
static double operand_floor(const Masking *m, const QfNode *node, size_t at) {
  const QfTensor *operand = node->operands[at];
  const Mask *mask = mask_of(m, operand);
  if (is_sink(node)) {
    bool is_static = qf_wanted_bits(node) || (operand->producer && qf_wanted_bits(operand->producer));
    return is_static && mask->sign > 0 && !qf_interval_is_empty(mask->live) ? sink_floor(node, mask->live) : NAN;
  }
  double floor = result_floor(m, node);
  Gated gated;
  if (isnan(floor) || gated_of(m, node, &gated)) return floor;
  if (node->row->arithmetic == QF_PLUS || node->row->arithmetic == QF_MINUS) {
    int sign = mask_of(m, qf_first_result(node))->sign * (int)gain(node, 1 - at);
    return floor - live_range(m, node->operands[1 - at], sign).max;
  }
  return floor / fabs(gain(node, at));
}

static void find_floors(Masking *m) {
  for (size_t i = 0; i < m->graph.tensors.count; i++) m->masks[i].floor = NAN;
  for (size_t i = m->graph.nodes.count; i-- > 0;) {
    const QfNode *node = m->graph.nodes.items[i];
    QF_EACH_OPERAND (operand, node) {
      Mask *mask = mask_of(m, operand);
      double floor = mask->sign ? operand_floor(m, node, operand_at) : NAN;
      if (!(fabs(floor) < FLT_MAX)) continue;
      mask->floor = fmin(mask->floor, floor);
      mask->blind_uses++;
    }
  }
}

// Gives the op a copy, since other ops may need the constant as it is.
static void raise_constant(Masking *m, const QfNode *node, size_t at) {
  const QfTensor *tensor = node->operands[at];
  int sign = mask_of(m, tensor)->sign;
  double ceiling = mask_of(m, tensor)->ceiling, floor = operand_floor(m, node, at);
  size_t count = (size_t)tensor->constant.type.count;
  float *values = qf_alloc(count, sizeof *values);
  for (size_t i = 0; i < count; i++) {
    double value = qf_constant_float(&tensor->constant, (int64_t)i);
    values[i] = (float)(sign * value <= ceiling ? sign * floor : value);
  }
  QfBuilder builder = qf_builder_before(node->op);
  MlirType type = mlirValueGetType(tensor->value);
  const char *resource = qf_resource_name(&m->run->arena, qf_result(node->op, 0), "mask");
  MlirValue raised =
      qf_build_constant(&builder, type, qf_elements_take(type, values, count * sizeof *values, resource));
  if (*qf_tensor_name(tensor->value))
    qf_tensor_set_name(raised, qf_arena_format(&m->run->arena, "%s/bounded", qf_tensor_name(tensor->value)), -1);
  mlirOperationSetOperand(node->op, (intptr_t)at, raised);
  qf_pass_decide(m->run, node->op, tensor->value,
                 (QfDecision){.kind = QF_NOTE,
                              .reason = "a mask value was raised to just below the values that it hides among",
                              .detail = qf_arena_format(&m->run->arena, "now %g", sign * floor)});
}

static void raise_range(Masking *m, QfTensor *tensor) {
  Mask *mask = mask_of(m, tensor);
  // An argument keeps its mask values, and a quantize saturates them. Some kernels wrap around in place of that if
  // the zero point is negative.
  double floor = tensor->origin == QF_ARGUMENT ? fmin(mask->floor, -mask->live.max) : mask->floor;
  QfInterval range = qf_interval_hull(mask->live, (QfInterval){floor, floor});
  qf_tensor_remeasure(tensor, (QfMeasured){.range = qf_interval_times(range, mask->sign)});
  mask->raised = true;
}

static void raise_node(Masking *m, const QfNode *node) {
  if (isnan(result_floor(m, node))) return;
  QF_EACH_OPERAND (operand, node) {
    const Mask *mask = mask_of(m, operand);
    if (!mask->sign) continue;
    // A value that does not lie below the floor hides nothing for sure, and has to stay as it is.
    if (operand->origin == QF_CONSTANT ? !(mask->ceiling <= operand_floor(m, node, operand_at)) : !mask->raised) return;
  }
  Gated gated;
  if (gated_of(m, node, &gated) && !gated.gate->measured.by_hand)
    qf_tensor_remeasure(gated.gate, (QfMeasured){.range = qf_interval_times((QfInterval){0, 1}, gated.open)});
  QF_EACH_OPERAND (operand, node) {
    if (mask_of(m, operand)->sign && operand->origin == QF_CONSTANT) raise_constant(m, node, operand_at);
  }
  QF_EACH_RESULT (result, node) raise_range(m, result);
}

static QfStatus run(QfPassRun *run) {
  Masking m = {.run = run};
  QF_TRY(qf_graph_read(run, run->options, &m.graph));
  m.masks = QF_NEW(&run->arena, Mask, m.graph.tensors.count);
  find_masks(&m);
  find_floors(&m);
  QF_EACH (tensor, &m.graph.tensors) {
    if ((*tensor)->origin == QF_ARGUMENT && all_uses_blind(&m, *tensor)) raise_range(&m, *tensor);
  }
  QF_EACH (node, &m.graph.nodes) raise_node(&m, *node);
  QF_EACH (tensor, &m.graph.tensors) {
    if ((*tensor)->origin == QF_CONSTANT && mask_of(&m, *tensor)->blind_uses)
      qf_erase_if_unused(qf_producer((*tensor)->value));
  }
  return QF_OK;
}

const QfPass qf_bound_masks = {
    .name = "qf-bound-masks",
    .summary = "Raise mask and padding values to just below the values that they hide among",
    .description =
        "Follows values such as -1e9 and -inf from a constant or an argument, through additions, selections, padding "
        "and scalar factors, to a softmax, a maximum, a logistic or a tanh. If they reach nothing else, the constants "
        "and the ranges on "
        "the way are raised as far as leaves the result unchanged.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
