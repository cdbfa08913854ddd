// qf-spare-features: without samples, finds a first layer whose columns even out raw features, and leaves it float.
#include "passes/accuracy/column_noise.h"
#include "passes/accuracy/passes.h"
#include "recipe/pin.h"

// Bounds the walk from an input to its layers.
enum { MAX_STEPS = 64 };

typedef struct {
  QfPassRun *run;
  int steps;
} Walk;

// The means that the model subtracts are the only sign of the features' sizes.
static QfChannelStats features_like(QfArena *arena, const QfConstant *means) {
  QfChannelStats features = {QF_NEW(arena, QfChannel, (size_t)means->type.count), (size_t)means->type.count};
  for (size_t i = 0; i < features.count; i++) {
    float size = (float)fabs(qf_constant_float(means, (int64_t)i));
    features.items[i] = (QfChannel){.range = {-size, size}, .mean_square = (double)size * size};
  }
  return features;
}

static bool rounds_weights(QfPassRun *run, MlirOperation op, const QfConstant *weights) {
  const QfRecipe plain = {.fallback = qf_default_choice(QF_SCHEME_DYNAMIC_INT8)};
  QfChoice choice = qf_recipe_choose(run->job->recipe ? run->job->recipe : &plain, op, qf_pass_subgraph(run, op));
  return !qf_schemes[choice.scheme].activation_bits && !qf_scheme_format(choice.scheme)->is_float &&
         weights->type.count >= choice.min_elements;
}

static QfStatus judge_layer(QfPassRun *run, MlirOperation op, const QfConstant *means) {
  QfColumns columns;
  if (!qf_columns_of(op, (size_t)means->type.count, &columns) || !rounds_weights(run, op, &columns.scan.constant))
    return QF_OK;
  QF_TRY(qf_scan_ranges(run->job, &run->arena, &columns.scan, 1));
  if (qf_rounding_spoils_weights(features_like(&run->arena, means), &columns)) qf_pin_float(op, QF_UNEVEN_WEIGHTS);
  return QF_OK;
}

// Whether the op shifts each feature by a constant of its own.
static bool subtracts_means(MlirOperation op, const QfOpRow *row, intptr_t at, QfConstant *out_means) {
  MlirValue other = qf_operand(op, !at);
  if ((row->arithmetic != QF_PLUS && row->arithmetic != QF_MINUS) || !qf_is_f32(other)) return false;
  return qf_constant_of(other, out_means) && !out_means->splat && out_means->type.count > 1;
}

// `means` is NULL until they have been subtracted.
static QfStatus follow(Walk *walk, MlirValue value, const QfConstant *means) {
  if (!qf_is_f32(value)) return QF_OK;
  QF_EACH_USE (use, value) {
    MlirOperation op = mlirOpOperandGetOwner(use);
    intptr_t at = mlirOpOperandGetOperandNumber(use);
    const QfOpRow *row = qf_op_row(op);
    QfConstant found;
    if (!row || ++walk->steps > MAX_STEPS) continue;
    if (means && row->weights && at == row->input)
      QF_TRY(judge_layer(walk->run, op, means));
    else if (!means && subtracts_means(op, row, at, &found))
      QF_TRY(follow(walk, qf_result(op, 0), &found));
    else if (row->traits & QF_COPIES && (!means || row->traits & QF_CHANNELWISE))
      QF_TRY(follow(walk, qf_result(op, 0), means));
  }
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  QfOps functions = qf_functions(&run->arena, run->root);
  QF_EACH (function, &functions) {
    MlirBlock body = qf_op_block(*function, 0);
    for (intptr_t i = 0; body.ptr && i < mlirBlockGetNumArguments(body); i++)
      QF_TRY(follow(&(Walk){run, 0}, mlirBlockGetArgument(body, i), NULL));
  }
  return QF_OK;
}

const QfPass qf_spare_features = {
    .name = "qf-spare-features",
    .summary = "Leave float a first layer whose columns even out raw features",
    .description =
        "For the schemes with float activations. A converter folds a normalization's deviations into the next layer, "
        "where the columns of large features then round to zero. The means that the model subtracts stand in for "
        "samples.",
    .run = run,
};
