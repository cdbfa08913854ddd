// qf-spare-float16: leaves float16 weights as they are where a few large ones would take all of a row's integers.
#include "constants/derived.h"
#include "numerics/magnitudes.h"
#include "passes/graph/cleaner.h"
#include "recipe/pin.h"

// A weight under this part of its row's largest gets less than two of int8's steps. Where most do, the heads of
// MediaPipe's hand models fall to 2 dB and 7 dB. From float16, the file gains too little to risk that.
#define CRUSHED_BELOW (1 / 64.0F)
enum { ROWS_TO_READ = 32 };

static bool is_mostly_crushed(QfCleaner *c, const QfLayer *layer, const QfConstant *weights) {
  size_t columns = qf_layer_columns(layer), rows = QF_MIN(layer->outputs, ROWS_TO_READ), crushed = 0, nonzero = 0;
  float *row = QF_NEW(c->arena, float, columns);
  for (size_t i = 0; i < rows; i++) {
    qf_derived_read(weights, i * layer->outputs / rows * columns, columns, row);
    float limit = CRUSHED_BELOW * qf_magnitude(row, columns);
    for (size_t j = 0; j < columns; j++) {
      nonzero += row[j] != 0;
      crushed += row[j] != 0 && fabsf(row[j]) < limit;
    }
  }
  qf_mapped_file_release(c->run->job->source, weights->data, weights->derivation.size);
  return crushed > nonzero / 2;
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  QfConstant weights;
  QfLayer layer;
  QfChoice choice;
  if (!(row->traits & QF_FILTERS) || !qf_constant_of(qf_operand(op, __builtin_ctzll(row->weights)), &weights)) return;
  if (!qf_is_float16_as_stored(&weights) || qf_pinned_choice(op, &choice) || !qf_layer_of(op, &layer)) return;
  choice = qf_choice_of(c, op);
  bool rounds_alone = !qf_activation_bits(c, op) && !qf_scheme_format(choice.scheme)->is_float;
  if (rounds_alone && !layer.is_depthwise && weights.type.count >= choice.min_elements &&
      is_mostly_crushed(c, &layer, &weights))
    qf_pin_float(op, "float16, and dominated by a few large values");
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_spare_float16 = {
    .name = "qf-spare-float16",
    .summary = "Keep float16 weights whose rows a few large values dominate",
    .description =
        "Under the weight schemes, a layer stays as it is if most of its float16 weights are under 1/64 of the largest "
        "in their row, unless a rule gives it a scheme.",
    .run = run,
};
