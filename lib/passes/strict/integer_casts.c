// qf-integer-casts: lets a cast of whole numbers to float, as of an attention mask, give integers with the scale 1.
#include "passes/strict/passes.h"
#include "passes/strict/stretch.h"
#include "recipe/pin.h"

static MlirValue emit_limit(QfReplacement *r, const char *name, MlirValue value, double limit) {
  QfTensorType type = qf_type_of(value);
  MlirType scalar = qf_tensor_type_get(0, NULL, type.element);
  MlirAttribute elements = mlirDenseElementsAttrSplatGet(scalar, mlirIntegerAttrGet(type.element, (int64_t)limit));
  QfOpSpec spec = {.name = name, .operands = QF_VALUES(value, qf_build_constant(&r->builder, scalar, elements))};
  return qf_emit_op(r, spec, type, r->measured);
}

// A cast wraps around where a quantize would saturate.
static MlirValue emit_saturated(QfReplacement *r, MlirValue value, unsigned bits) {
  QfInterval limits = qf_affine_range((QfAffine){bits, 1, 0});
  if (qf_type_of(value).bits < 32) return value;
  return emit_limit(r, "tfl.minimum", emit_limit(r, "tfl.maximum", value, limits.min), limits.max);
}

bool qf_cast_fits(const QfNode *node, unsigned bits) {
  QfTensorType from = qf_type_of(qf_operand(node->op, 0));
  QfInterval range = node->results[0]->measured.range, limits = qf_affine_range((QfAffine){bits, 1, 0});
  if (from.quantized || from.rank < 0 || range.min < limits.min || range.max > limits.max) return false;
  if (from.kind == QF_ELEMENT_INT) return from.bits >= 32 || from.bits <= (int)bits;
  return from.kind == QF_ELEMENT_BOOL || (from.kind == QF_ELEMENT_UINT && from.bits < (int)bits);
}

static QfStatus rewrite(QfPassRun *run, const QfNode *node, MlirValue source) {
  QfTensorType type = qf_type_of(source);
  unsigned bits = qf_wanted_bits(node);
  if (!bits || !node->results[0]->stats.ptr || !qf_cast_fits(node, bits)) return QF_OK;
  const QfQuant whole_numbers = {.bits = (int)bits, .axis = -1, .count = 1, .scales = (const double[]){1}};
  QF_TRY(qf_quant_type(run->context, &whole_numbers, &type.element));
  qf_pin_choice(node->op, node->choice);
  qf_pass_decide(run, node->op, qf_result(node->op, 0),
                 (QfDecision){.kind = QF_OP_REWRITTEN, .reason = "it would turn whole numbers into floats"});
  QfReplacement r = qf_replacement_of(&run->arena, node->op);
  QfOpSpec cast = {.name = "tfl.cast", .operands = QF_VALUES(emit_saturated(&r, source, bits))};
  qf_replacement_finish(&r, qf_build_dequantize(&r.builder, qf_emit_op(&r, cast, type, r.measured)));
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  QF_EACH (node, &graph.nodes) {
    QfFormula formula = qf_formula_of((*node)->op);
    if (formula.kind == QF_FORMULA_CAST) QF_TRY(rewrite(run, *node, formula.a));
  }
  return QF_OK;
}

const QfPass qf_integer_casts = {
    .name = "qf-integer-casts",
    .summary = "Let a cast of whole numbers to float give integers with the scale 1",
    .description =
        "An attention mask becomes a factor in this way. The `tfl.dequantize` that follows the new cast goes away once "
        "its readers are integer ops.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
