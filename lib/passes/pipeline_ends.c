// The pipeline's own steps: it checks its input, ties constants, matches the recipe, and checks its result.
#include "passes/pipeline_ends.h"

#include <string.h>

#include "constants/deferred.h"
#include "ir/bridge.h"
#include "ir/tensors.h"
#include "passes/graph/passes.h"
#include "passes/verify/float_ops.h"
#include "passes/verify/verify.h"
#include "recipe/pin.h"
#include "stats/stats.h"

// On the module, from the first step to the last: a key for each rule of the runtime that the input breaks.
#define KNOWN_BREACHES "qf.known_breaches"

QfStatus qf_check_coverage(const QfStats *stats, const char *path, const QfConsole *console) {
  if (!qf_stats_coverage(stats)->samples)
    return qf_error("%s: covers no samples; `merge-stats` joins it with the other shards", path);
  if (qf_stats_coverage(stats)->shard_count)
    qf_warn(console, "%s: covers only some shards of the samples; `merge-stats` joins them", path);
  qf_stats_warn_of_mixed_flags(stats, path, console);
  return QF_OK;
}

static void warn(void *run, const char *message) { qf_pass_note(run, true, message, NULL); }

static bool fits(const QfStats *stats, int32_t subgraph, MlirValue value) {
  int32_t index = qf_tensor_index(value);
  const QfAccumulator *seen = index < 0 ? NULL : qf_stats_find(stats, (QfTensorKey){subgraph, index, QF_PART_TENSOR});
  if (!seen) return true;
  QfTensorType type = qf_type_of(value);
  int64_t channels = (int64_t)qf_accumulator_channel_count(seen), last = type.rank > 0 ? type.shape[type.rank - 1] : -1;
  return qf_is_f32(value) && (!channels || last < 0 || last == channels);
}

// A fingerprint is of a file's bytes, which the IR does not have. So statistics are held against the tensors' types.
static MlirValue find_misfit(QfPassRun *run, const QfStats *stats) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    int32_t subgraph = qf_pass_subgraph(run, *op);
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(*op); i++)
      if (qf_operand(*op, i).ptr && !fits(stats, subgraph, qf_operand(*op, i))) return qf_operand(*op, i);
  }
  return (MlirValue){0};
}

static QfStatus check_stats_file(QfPassRun *run) {
  const QfPipelineState *state = run->shared;
  const char *path = state->options->stats;
  const QfConsole console = {.warn = warn, .user = run};
  if (!state->own_stats) {
    qf_warn(&console, "this scheme needs no samples, so stats= is not used");
    return QF_OK;
  }
  MlirValue misfit = find_misfit(run, state->own_stats);
  if (misfit.ptr)
    qf_warn(&console, "%s: these seem to be statistics of another model: they do not fit the type of '%s'", path,
            qf_tensor_name(misfit));
  return qf_check_coverage(state->own_stats, path, &console);
}

static QfStatus find_breaches(QfPassRun *run, QfReport *out_breaches) {
  QfJob job = *run->job;
  job.report = out_breaches;
  return qf_pass_call(run, &qf_verify, &job, "");
}

static uint64_t breach_key(const QfDecision *breach) {
  uint64_t key = (uint64_t)(uint32_t)breach->subgraph << 32 | (uint32_t)breach->index;
  for (const char *at = breach->reason; *at; at++) key = key * 1099511628211U + (uint8_t)*at;
  return key;
}

static QfStatus check_input(QfPassRun *run) {
  const QfPipelineState *state = run->shared;
  if (state->options->stats) QF_TRY(check_stats_file(run));
  QfReport breaches = {0};
  QfStatus status = find_breaches(run, &breaches);
  QF_VEC(int64_t) keys = {0};
  QF_EACH (breach, &breaches.decisions) QF_PUSH(&run->arena, &keys, (int64_t)breach_key(breach));
  qf_set_attr(run->root, KNOWN_BREACHES,
              keys.count ? mlirDenseI64ArrayGet(run->context, (intptr_t)keys.count, keys.items) : (MlirAttribute){0});
  qf_report_free(&breaches);
  return status;
}

// Weights are tied if they lie in the same memory. In text, a buffer that is read in two shapes has become two copies.
static QfStatus tie_constants(QfPassRun *run) {
  if (run->job->source) return QF_OK;
  QfMap by_buffer = {0};
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    MlirAttribute own = qf_is_constant_op(*op) ? qf_attr(*op, "value") : (MlirAttribute){0};
    if (!own.ptr || !mlirAttributeIsADenseResourceElements(own)) continue;
    int64_t buffer = qf_as_int(qf_entry(qf_tensor_info(qf_result(*op, 0)), "buffer"), 0);
    if (buffer <= 0) continue;
    MlirAttribute first = {qf_map_get(&by_buffer, (uint64_t)buffer)};
    if (!first.ptr) {
      qf_map_put(&run->arena, &by_buffer, (uint64_t)buffer, own.ptr);
      continue;
    }
    MlirStringRef a = qf_bridge_resource_data(first), b = qf_bridge_resource_data(own);
    if (a.data && b.data && a.data != b.data && a.length == b.length && !memcmp(a.data, b.data, a.length))
      qf_set_attr(*op, "value", qf_bridge_resource_as(first, mlirAttributeGetType(own)));
  }
  return QF_OK;
}

// A tensor whose range is set by hand must outlast the clean-ups.
static QfStatus keep_named_tensor(QfPassRun *run, const char *text) {
  QfHandRange range;
  QF_TRY(qf_parse_hand_range(&run->arena, text, &range));
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    for (intptr_t i = 0; i < mlirOperationGetNumResults(*op); i++)
      if (!strcmp(qf_tensor_name(qf_result(*op, i)), range.name)) qf_mark(*op, QF_KEPT);
  }
  return QF_OK;
}

static QfStatus match_rules(QfPassRun *run) {
  const QfPipelineState *state = run->shared;
  QF_EACH (text, &state->options->statics.ranges) QF_TRY(keep_named_tensor(run, *text));
  const QfRecipe *recipe = state->recipe;
  bool *given = state->options->is_flag_used, *is_used = given ? given : QF_NEW(&run->arena, bool, recipe->rules.count);
  qf_match_recipe(recipe, run->root, is_used);
  for (size_t i = 0; !given && i < recipe->rules.count; i++) {
    const char *flag = recipe->rules.items[i].flag;
    if (flag && !is_used[i]) qf_pass_note(run, true, flag, "matches nothing in the model");
  }
  return QF_OK;
}

static QfMap take_known_breaches(QfPassRun *run) {
  QfMap known = {0};
  MlirAttribute keys = qf_attr(run->root, KNOWN_BREACHES);
  for (intptr_t i = 0; keys.ptr && i < mlirDenseArrayGetNumElements(keys); i++)
    qf_map_add(&run->arena, &known, (uint64_t)mlirDenseI64ArrayGetElement(keys, i));
  qf_set_attr(run->root, KNOWN_BREACHES, (MlirAttribute){0});
  return known;
}

// A breach that the input had already is a warning; a new one is an error.
static QfStatus judge_breaches(QfPassRun *run, QfReport *breaches) {
  QfMap known = take_known_breaches(run);
  QF_EACH (breach, &breaches->decisions) {
    const char *text = qf_decision_text(&run->arena, breach);
    if (!qf_map_get(&known, breach_key(breach)))
      return qf_error("the result would break a rule of the runtime, so nothing is written: %s", text);
    breach->warns = true;
    if (run->job->report)
      qf_report_add(run->job->report, *breach);
    else
      qf_pass_note(run, true, "the input breaks a rule of the runtime", text);
  }
  return QF_OK;
}

static bool has_deferred_weight(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (qf_has_attr(*op, QF_FOLD)) return true;
  }
  return false;
}

static QfStatus check_result(QfPassRun *run) {
  const QfPipelineState *state = run->shared;
  if (state->options->statics.strict) qf_refuse_float_ops(run);
  if (run->job->report && qf_recipe_needs_stats(state->recipe)) qf_report_float_ops(run);
  QfReport breaches = {0};
  QfStatus status = find_breaches(run, &breaches);
  if (!status) status = judge_breaches(run, &breaches);
  qf_report_free(&breaches);
  qf_report_ops_on_cpu(run);
  if (!status && state->options->notes_unfit_targets) qf_note_unfit_targets(run);
  // With a report, the summary says this, and why.
  if (!status && !run->job->report && !qf_recipe_needs_stats(state->recipe) && !has_deferred_weight(run))
    qf_pass_note(run, true, "nothing to quantize", "no weight is float32, large enough and picked by the recipe");
  return status;
}

// The build registers each descriptor whose definition starts with `const QfPass`, and so not these.
QfPass const qf_check_input = {.name = "qf-check-input", .summary = "Note the input's breaches", .run = check_input};
QfPass const qf_tie_constants = {.name = "qf-tie-constants", .summary = "Join a buffer's copies", .run = tie_constants};
QfPass const qf_match_rules = {.name = "qf-match-rules", .summary = "Give each op its choice", .run = match_rules};
QfPass const qf_check_result = {.name = "qf-check-result", .summary = "Refuse new breaches", .run = check_result};
