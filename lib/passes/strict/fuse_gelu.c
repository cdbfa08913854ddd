// qf-fuse-gelu: turns the ops that spell out a GELU into that one op.
#include "ops/activation.h"
#include "passes/static/graph.h"
#include "passes/strict/passes.h"
#include "passes/strict/stretch.h"
#include "recipe/pin.h"

// The tanh form is within 0.0005 of GELU. The cheaper x * logistic(1.702 x) is 0.02 off, and stays as it is.
#define TANH_FORM_ERROR 1e-3
// A polynomial for erf comes closer than this.
#define EXACT_FORM_ERROR 1e-5

static const double points[] = {-1000, -100, -20, -8,  -6, -5,  -4, -3.5, -3, -2.5, -2, -1.5, -1, -0.5, -0.25, 0,
                                0.25,  0.5,  1,   1.5, 2,  2.5, 3,  3.5,  4,  5,    6,  8,    20, 100,  1000};
enum { POINTS = QF_COUNT(points) };

// A value that follows from one other, element by element.
typedef struct {
  MlirValue input;
  double values[POINTS];  // Where the input is each of the points.
} Curve;

typedef struct {
  QfPassRun *run;
  QfMap curves;  // By value.
  QfLeftovers leftovers;
} Fusing;

static Curve curve_of(const Fusing *f, MlirValue value) {
  const Curve *known = qf_map_get(&f->curves, QF_KEY(value));
  if (known) return *known;
  Curve line = {.input = value};
  for (size_t i = 0; i < POINTS; i++) line.values[i] = points[i];
  return line;
}

static bool follow(const Fusing *f, MlirOperation op, Curve *out_curve) {
  QfFormula formula = qf_formula_of(op);
  QfInterval limits = qf_fused_limits(op);
  if (!formula.kind || formula.kind >= QF_FORMULA_MEAN || qf_interval_is_empty(limits)) return false;
  Curve a = curve_of(f, formula.a), b = formula.b.ptr ? curve_of(f, formula.b) : a;
  out_curve->input = a.input;
  for (size_t i = 0; i < POINTS; i++) {
    double value = qf_formula_at(&formula, a.values[i], b.values[i]);
    out_curve->values[i] = value < limits.min ? limits.min : value > limits.max ? limits.max : value;
  }
  return mlirValueEqual(a.input, b.input) &&
         mlirTypeEqual(mlirValueGetType(a.input), mlirValueGetType(qf_result(op, 0)));
}

// How far the curve is from `slope` times GELU. Far out, the error may grow with the input.
static double error_of(const Curve *curve, double slope) {
  double error = 0;
  for (size_t i = 0; i < POINTS; i++) {
    double own = fabs(curve->values[i] / slope - qf_gelu_at(points[i])) / fmax(1, fabs(points[i]) / 4);
    error = isnan(own) ? INFINITY : fmax(error, own);
  }
  return error;
}

// A clean-up may have moved the last factor of 1/2 into the next layer, so any slope will do.
static bool fuse(Fusing *f, const QfNode *node, const Curve *curve) {
  double slope = (float)(curve->values[POINTS - 1] / points[POINTS - 1]), error = error_of(curve, slope);
  if (error > TANH_FORM_ERROR || !qf_wanted_bits(node) || !qf_formula_of(node->op).b.ptr) return false;
  qf_pin_choice(node->op, node->choice);
  qf_pass_decide(f->run, node->op, qf_result(node->op, 0),
                 (QfDecision){.kind = QF_OP_REWRITTEN, .reason = "it ends a GELU, whose powers one scale cannot hold"});
  QfReplacement r = qf_replacement_of(&f->run->arena, node->op);
  QfMeasured measured = {.range = qf_interval_times(r.measured.range, 1 / slope)};
  MlirValue value = qf_emit_function(&r, "tfl.gelu", curve->input, measured);
  qf_set_attr(qf_emitted_op(value), "approximate", mlirBoolAttrGet(f->run->context, error > EXACT_FORM_ERROR));
  if (fabs(slope - 1) > EXACT_FORM_ERROR)
    value = qf_emit_arithmetic(&r, "tfl.mul", value, qf_emit_scalar(&r, (float)slope), r.measured);
  qf_replace_stretch(&r, value, &f->leftovers);
  return true;
}

static QfStatus run(QfPassRun *run) {
  QfGraph graph;
  QF_TRY(qf_graph_read(run, run->options, &graph));
  Fusing f = {.run = run};
  QF_EACH (node, &graph.nodes) {
    Curve curve;
    if (!follow(&f, (*node)->op, &curve) || fuse(&f, *node, &curve)) continue;
    qf_map_put(&run->arena, &f.curves, QF_KEY(qf_value_after((*node)->op)),
               qf_arena_copy(&run->arena, &curve, sizeof curve));
  }
  qf_erase_leftovers(&run->arena, run->root, &f.leftovers);
  return QF_OK;
}

const QfPass qf_fuse_gelu = {
    .name = "qf-fuse-gelu",
    .summary = "Turn the ops that spell out a GELU into that one op",
    .description =
        "It knows a GELU by its values, so it finds the form with a tanh, with a logistic and with a polynomial for "
        "erf. Their cubes and higher powers span more than one scale can hold.",
    .options = qf_graph_options,
    .options_size = sizeof(QfGraphOptions),
    .run = run,
};
