// qf-legalize-scales: lets a weight keep a scale for each channel where the target's kernel would read only one.
#include <string.h>

#include "ir/tensors.h"
#include "ops/layer.h"
#include "passes/legalize/passes.h"
#include "passes/legalize/replacement.h"
#include "targets/hybrid.h"
#include "targets/list.h"
#include "targets/support.h"

// With one scale, the mean channel's noise may grow to this many times its own: half a bit.
#define MAX_NOISE_GROWTH 2.0

typedef struct {
  int target;
} Options;

bool qf_one_scale_will_do(const QfRangeScan *scan) {
  double growth = 0, channels = 0;
  for (size_t i = 0; i < scan->channels; i++) {
    if (scan->magnitudes[i] == 0) continue;
    growth += pow((double)scan->largest / scan->magnitudes[i], 2);
    channels++;
  }
  return growth <= MAX_NOISE_GROWTH * channels;
}

bool qf_can_become_convolution(MlirOperation op) {
  QfLayer layer;
  QfTensorType result = qf_type_of(qf_result(op, 0));
  int unknown = 0;
  for (int i = 0; i < result.rank; i++) unknown += result.shape[i] < 0;
  return qf_layer_of(op, &layer) && layer.is_matrix && result.rank > 0 && unknown <= 1;
}

// The weight's integers, as a constant of another type.
static QfStatus restate(QfPassRun *run, const QfBuilder *builder, MlirValue old, MlirType type, MlirValue *out_value) {
  QfWeight weight;
  QF_TRY(qf_weight_of(&run->arena, old, &weight));
  void *data = qf_arena_alloc(&run->arena, weight.size, 1);
  QF_TRY(qf_weight_read(run->job, &weight, data));
  MlirType stored = qf_with_element(type, qf_storage_type(qf_tensor_type(type).element));
  const char *name = qf_resource_name(&run->arena, old, "restated");
  *out_value = qf_build_constant(builder, type, qf_elements_copy(stored, data, weight.size, name));
  qf_tensor_set_name(*out_value, qf_tensor_name(old), -1);
  return QF_OK;
}

// False unless the value is a weight with a scale for each channel and no zero points.
static bool channel_scales_of(QfArena *arena, MlirValue value, QfQuant *out_quant) {
  if (!value.ptr || qf_is_computed(value) || !qf_quant_of(arena, mlirValueGetType(value), out_quant)) return false;
  for (size_t i = 0; i < out_quant->count; i++)
    if (out_quant->zero_points[i]) return false;
  return out_quant->count > 1 && qf_type_of(value).count > 0;
}

// The dequantize reads the integers with a scale of 1, and a product gives each channel its own.
static QfStatus multiply_after(QfPassRun *run, MlirOperation dequantize, QfQuant quant) {
  QfReplacement r = qf_replacement_of(&run->arena, dequantize);
  MlirValue old = qf_old_operand(&r, 0), integers;
  QfTensorType row = qf_type_of(old);
  r.name = qf_tensor_name(old);
  for (int i = 0; i < row.rank; i++) row.shape[i] = i == quant.axis ? row.shape[i] : 1;
  float *scales = QF_NEW(&run->arena, float, quant.count);
  for (size_t i = 0; i < quant.count; i++) scales[i] = (float)quant.scales[i];
  MlirType element, type = qf_tensor_type_get(row.rank, row.shape, r.type.element);
  QF_TRY(qf_quant_type(run->context, &(QfQuant){.bits = quant.bits, .axis = -1, .count = 1, .scales = &(double){1}},
                       &element));
  QF_TRY(restate(run, &r.builder, old, qf_with_element(mlirValueGetType(old), element), &integers));
  MlirAttribute elements =
      qf_elements_copy(type, scales, quant.count * sizeof *scales, qf_resource_name(&run->arena, old, "scales"));
  MlirValue factors = qf_build_constant(&r.builder, type, elements), whole = qf_build_dequantize(&r.builder, integers);
  qf_name_part(&r, factors);
  qf_name_part(&r, whole);
  QfOpSpec spec = {
      .name = "tfl.mul", .operands = QF_VALUES(whole, factors), .attributes = QF_ATTRS(qf_no_activation(&r))};
  qf_replacement_finish(&r, qf_emit_op(&r, spec, r.type, r.measured));
  return QF_OK;
}

// LiteRT's convolution needs a bias.
static QfStatus zero_bias(QfReplacement *r, double input_scale, QfQuant weights, MlirValue *out_bias) {
  double *scales = QF_NEW(r->arena, double, weights.count);
  for (size_t i = 0; i < weights.count; i++) scales[i] = (float)(input_scale * weights.scales[i]);
  MlirType element, real = mlirF32TypeGet(r->builder.context);
  QF_TRY(qf_quant_type(r->builder.context, &(QfQuant){.bits = 32, .count = weights.count, .scales = scales}, &element));
  MlirType type = qf_tensor_type_get(1, (int64_t[]){(int64_t)weights.count}, real);
  MlirValue zeros = qf_build_constant(&r->builder, type, mlirDenseElementsAttrFloatSplatGet(type, 0));
  *out_bias = qf_build_quantize(&r->builder, zeros, element);
  qf_name_part(r, *out_bias);
  qf_mark(qf_producer(*out_bias), QF_FOLD);
  if (r->type.bits == 16) qf_mark(qf_producer(*out_bias), QF_INT64);
  return QF_OK;
}

// Each row of the input becomes an image of one pixel.
static QfStatus convolve_rows(QfPassRun *run, const QfLayer *layer, double input_scale, QfQuant quant) {
  QfReplacement r = qf_replacement_of(&run->arena, layer->op);
  int64_t inputs = (int64_t)layer->inputs, outputs = (int64_t)layer->outputs;
  int64_t rows = r.type.count < 0 ? -1 : r.type.count / outputs;
  MlirValue filter, bias = layer->bias.read;
  MlirType type = qf_tensor_type_get(4, (int64_t[]){outputs, 1, 1, inputs}, qf_type_of(layer->weights.read).element);
  QF_TRY(restate(run, &r.builder, layer->weights.read, type, &filter));
  if (!bias.ptr) QF_TRY(zero_bias(&r, input_scale, quant, &bias));
  MlirValue pixels = qf_emit_reshape(&r, layer->input.read, 4, (int64_t[]){rows, 1, 1, inputs});
  QfOpSpec spec = {
      .name = "tfl.conv_2d",
      .operands = QF_VALUES(pixels, filter, bias),
      .attributes = QF_ATTRS(qf_int_field(&r, "dilation_h_factor", 1), qf_int_field(&r, "dilation_w_factor", 1),
                             qf_string_field(&r, "padding", "VALID"), qf_int_field(&r, "stride_h", 1),
                             qf_int_field(&r, "stride_w", 1))};
  QfTensorType image = {.element = r.type.element, .rank = 4, .shape = {rows, 1, 1, outputs}};
  MlirValue sums = qf_emit_op(&r, spec, image, r.measured);
  qf_set_attr(qf_producer(sums), "fused_activation_function", qf_attr(r.op, "fused_activation_function"));
  if (layer->bias.read.ptr)
    qf_set_attr(qf_producer(sums), "qf.quantized_bias_type", qf_attr(r.op, "qf.quantized_bias_type"));
  qf_replacement_finish(&r, qf_emit_reshape(&r, sums, r.type.rank, r.type.shape));
  return QF_OK;
}

static void report(QfPassRun *run, MlirOperation op, MlirValue weight, const char *why) {
  qf_pass_decide(run, op, weight, (QfDecision){.kind = QF_OP_REWRITTEN, .reason = why});
}

static QfStatus legalize_dequantize(QfPassRun *run, const QfTarget *target, MlirOperation op) {
  MlirValue weight = qf_operand(op, 0), result = qf_result(op, 0);
  QfQuant quant;
  if (!qf_is_used(result) || !qf_is_f32(result) || qf_type_of(result).count < 1 ||
      !channel_scales_of(&run->arena, weight, &quant) || quant.bits != 8 || quant.is_unsigned)
    return QF_OK;
  const char *why = qf_op_fault(target, op);
  QfKernel reader = qf_kernel(target, mlirOpOperandGetOwner(mlirValueGetFirstUse(result)));
  if (!why || qf_dequantize_fault(&reader, (QfWeightForm){quant.bits, -1, 0})) return QF_OK;
  report(run, op, weight, why);
  return multiply_after(run, op, quant);
}

static QfStatus legalize_layer(QfPassRun *run, const QfTarget *target, MlirOperation op) {
  QfLayer layer;
  QfQuant quant;
  double scale;
  int64_t zero_point;
  if (!qf_can_become_convolution(op) || !qf_layer_of(op, &layer) ||
      !qf_scale_of(layer.input.read, &scale, &zero_point) ||
      !channel_scales_of(&run->arena, layer.weights.read, &quant) || quant.axis || mlirOperationGetNumResults(op) != 1)
    return QF_OK;
  QfKernelCall call = {layer.row, op, qf_integer_trait((unsigned)qf_type_of(layer.input.read).bits),
                       layer.weights.index, qf_form_of(layer.weights.read)};
  const char *why = call.kernel ? qf_kernel_fault(target, &call, QF_WRONG) : NULL;
  call.form.axis = -1;
  if (!why || qf_kernel_fault(target, &call, QF_WRONG)) return QF_OK;
  report(run, op, qf_result(op, 0), why);
  return convolve_rows(run, &layer, scale, quant);
}

static QfStatus run(QfPassRun *run) {
  const QfTarget *target = qf_pass_target(run, ((const Options *)run->options)->target);
  if (!qf_is_restricted(target)) return QF_OK;
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (mlirOperationGetNumResults(*op) != 1 || mlirOperationGetNumRegions(*op)) continue;
    bool dequantizes = qf_is_view(*op, QF_VIEW_DEQUANTIZE);
    QF_TRY(dequantizes ? legalize_dequantize(run, target, *op) : legalize_layer(run, target, *op));
  }
  qf_erase_unused_constants(&run->arena, run->root);
  return QF_OK;
}

static const QfOption options[] = {QF_TARGET_OPTION(Options, target), {0}};

const QfPass qf_legalize_scales = {
    .name = "qf-legalize-scales",
    .summary = "Keep a scale for each channel where the target's kernel reads only one",
    .description =
        "A dequantize is followed by a product with the scales. An integer fully connected op becomes a convolution of "
        "one pixel. The planners leave such weights only where one scale would cost over half a bit.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
