// qf-integer-norms: gives each norm a form that integers can compute.
#include "passes/strict/norm.h"
#include "passes/strict/passes.h"
#include "recipe/pin.h"

// An epsilon that only comes close to the model's must be below this share of the least variance.
#define CLOSE_ENOUGH 1e-5
// A row whose deviation is this many steps keeps 17 dB.
#define MIN_ROW_STEPS 2.0

typedef struct {
  QfNetwork *network;
  QfLeftovers leftovers;
  size_t unmeasured;
} NormRewriter;

// False if the statistics lack a part.
static bool read_parts(const QfNetwork *network, const QfNorm *norm, QfNormRanges *ranges) {
  for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++) {
    ranges->parts[part] = qf_measured_of(part == QF_PART_CENTRED ? norm->input : norm->result);
    if (!qf_norm_has_part(norm, part)) continue;
    const QfAccumulator *values = qf_stats_find(network->stats, qf_norm_key(network, norm, part));
    if (!values) return false;
    QfRange range = qf_accumulator_range(values);
    ranges->parts[part] = qf_within(range.min, range.max);
  }
  return true;
}

// False if no row was more than zeros, or no scale can serve them.
static bool read_spread(const QfNetwork *network, const QfNorm *norm, unsigned bits, QfNormRanges *ranges) {
  double step = qf_affine_step(qf_measured_of(norm->input).range, bits);
  ranges->reach = qf_interval_magnitude(ranges->parts[QF_PART_CENTRED].range);
  // Nothing can be saved of the rows that are quieter than a step of the input.
  ranges->variance = qf_norm_variances(network, norm, step * step);
  if (!isnormal((float)(4 * ranges->reach * ranges->reach)) || !isnormal((float)ranges->variance.min) ||
      !isnormal((float)(4 * ranges->variance.max)) ||
      !isfinite(qf_interval_magnitude(qf_measured_of(norm->result).range)))
    return false;
  return !norm->is_epsilon_close || norm->epsilon <= fmax(CLOSE_ENOUGH * ranges->variance.min, step * step);
}

static void warn_of_quiet_rows(const QfNetwork *network, const QfNorm *norm, unsigned bits) {
  double steps = qf_quietest_row(network, norm) / qf_affine_step(qf_measured_of(norm->input).range, bits);
  if (steps >= MIN_ROW_STEPS) return;
  qf_pass_decide(
      network->run, qf_emitted_op(norm->result), qf_through_stats(norm->result),
      (QfDecision){.kind = QF_NOTE,
                   .reason = "a norm's quiet rows will be noisy, since they share a scale with far louder ones",
                   .detail = qf_arena_format(network->arena, "the quietest is %.2g steps of int%u", steps, bits)});
}

static void rewrite(NormRewriter *w, const QfNorm *norm, QfChoice choice) {
  QfNetwork *network = w->network;
  unsigned bits = (unsigned)qf_schemes[choice.scheme].activation_bits;
  QfNormRanges ranges;
  if (!qf_is_stats_op(qf_producer(norm->root))) return;
  if (!read_parts(network, norm, &ranges)) {
    w->unmeasured++;
    return;
  }
  if (!read_spread(network, norm, bits, &ranges)) return;
  QfReplacement r = qf_replacement_of(network->arena, qf_emitted_op(norm->result));
  MlirValue parts[QF_PART_COUNT] = {0};
  qf_pin_choice(r.op, choice);
  qf_pass_decide(network->run, r.op, qf_result(r.op, 0),
                 (QfDecision){.kind = QF_OP_REWRITTEN, .reason = "a norm's variance would round to zero"});
  warn_of_quiet_rows(network, norm, bits);
  MlirValue result = qf_build_integer_norm(&r, norm, &ranges, bits, parts);
  for (QfPart part = QF_PART_TENSOR; part < QF_PART_COUNT; part++)
    if (parts[part].ptr && qf_norm_has_part(norm, part))
      qf_measure_as_part(qf_through_stats(parts[part]), qf_norm_key(network, norm, part));
  qf_replace_stretch(&r, result, &w->leftovers);
}

static QfStatus rewrite_norms(QfNetwork *network) {
  NormRewriter w = {.network = network};
  QF_VEC(const QfNode *) roots = {0};
  QfNorm norm;
  QF_EACH (node, &network->graph.nodes) {
    if (!qf_wanted_bits(*node) || !qf_norm_at((*node)->op, &norm)) continue;
    if (!norm.is_one_op || !qf_has_kernel(&(*node)->kernel, qf_wanted_bits(*node)))
      QF_PUSH(network->arena, &roots, *node);
  }
  // Each is found anew, since its input may be the result of the one before.
  QF_EACH (root, &roots) {
    if (qf_norm_at((*root)->op, &norm)) rewrite(&w, &norm, (*root)->choice);
  }
  qf_erase_leftovers(network->arena, network->run->root, &w.leftovers);
  if (w.unmeasured)
    qf_pass_note(
        network->run, true, "the statistics lack the values inside norms, which their integer form needs",
        qf_arena_format(network->arena, "%zu left as in the model; run `quantfold calibrate` again", w.unmeasured));
  return QF_OK;
}

static QfStatus run(QfPassRun *run) { return qf_with_network(run, run->options, rewrite_norms); }

const QfPass qf_integer_norms = {
    .name = "qf-integer-norms",
    .summary = "Give each norm a form that integers can compute",
    .description =
        "Finds layer, RMS, group, instance and L2 norms by what their ops compute. The new form centres the rows, and "
        "then evens out their sizes as often as the measured variances need, by factors that the norm cancels. A norm "
        "whose inner values the statistics lack is left as it is, with a warning.",
    .options = qf_network_options,
    .options_size = sizeof(QfNetworkOptions),
    .run = run,
};
