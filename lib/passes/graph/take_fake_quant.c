// qf-take-fake-quant: makes the range of a fake quantization that of real integers.
#include "ops/folding.h"
#include "passes/graph/cleaner.h"
#include "passes/static/stats_op.h"

// 16-bit integers are symmetric, so they clip as the op does only if the values stay clear of its nearer end.
static bool clips_alike_in_16_bits(QfFakeGrid grid, QfInterval values) {
  double magnitude = qf_interval_magnitude(grid.range);
  QfInterval clipped = qf_interval_clamp(values, (QfInterval){-magnitude, magnitude});
  return clipped.min >= grid.range.min - grid.step && clipped.max <= grid.range.max + grid.step;
}

// Whether the op that gives a value leaves its scale to be chosen.
static bool has_free_scale(QfCleaner *c, MlirValue value) {
  MlirOperation op = qf_producer(value);
  const QfOpRow *row = qf_row_or_empty(op);
  QfKernel kernel = qf_kernel(c->target, op);
  return !row->link && !(row->traits & QF_LOOKS_UP) && !qf_fixed_result(&kernel, 8).bits;
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  unsigned bits = row->idiom == QF_FAKES_QUANTIZATION ? (unsigned)qf_activation_bits(c, op) : 0;
  MlirValue operand = qf_operand(op, 0);
  QfFakeGrid grid;
  QfMeasured measured;
  if (!bits || qf_has_attr(op, QF_KEPT) || !qf_fake_grid_of(op, &grid) || mlirOperationGetNumResults(op) != 1) return;
  if (!qf_is_stats_op(qf_producer(operand)) || !qf_stats_op_read(qf_producer(operand), &measured)) return;
  if (!qf_is_plain_tensor(qf_result(op, 0))) return;
  if (bits == 16 && !clips_alike_in_16_bits(grid, measured.range)) {
    if (grid.bits > 8) return;
    bits = 8;
  }
  QfAffine affine = qf_affine_covering(grid.range, bits, 0);
  QfQuant quant = {
      .bits = (int)bits, .axis = -1, .count = 1, .scales = &affine.scale, .zero_points = &affine.zero_point};
  MlirType element;
  QfStatus status = qf_quant_type(c->run->context, &quant, &element);
  qf_status_free(status);
  if (status) return;

  // The pair vanishes between integer ops that have its scale, and clips as the op did beside a float one.
  if (qf_has_one_use(operand) && !measured.by_hand && has_free_scale(c, qf_through_stats(operand)))
    qf_stats_op_write(qf_producer(operand), (QfMeasured){.range = grid.range, .by_hand = true});
  QfBuilder builder = qf_builder_before(op);
  qf_note_cleaned(c, op, "fake quantizations made real");
  qf_replace_op(op, qf_build_dequantize(&builder, qf_build_quantize(&builder, operand, element)));
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_take_fake_quant = {
    .name = "qf-take-fake-quant",
    .summary = "Take the ranges of fake quantizations as given",
    .description =
        "Under integer activations, a `tfl.fake_quant` behind a `quantfork.stats` becomes a quantize and a dequantize "
        "to its range, and the op before it gets that range too. `qf-fold-to-integer` then removes the pair.",
    .run = run,
};
