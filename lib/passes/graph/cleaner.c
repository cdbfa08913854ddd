// What the clean-ups share.
#include "passes/graph/cleaner.h"

#include <string.h>

#include "constants/deferred.h"
#include "ir/tensors.h"
#include "recipe/pin.h"

// Far above any real window, and low enough that products of three do not overflow.
enum { MAX_WINDOW_SIZE = 1 << 20 };

QfCleaner qf_cleaner(QfPassRun *run) {
  return (QfCleaner){.run = run, .arena = &run->arena, .target = qf_job_target(run->job)};
}

void qf_sweep(QfCleaner *c, QfCleanOp *clean) {
  QfOps functions = qf_functions(c->arena, c->run->root);
  QF_EACH (function, &functions) {
    QF_EACH_OP (op, qf_op_block(*function, 0)) clean(c, op, qf_row_or_empty(op));
  }
}

QfStatus qf_clean_each_op(QfPassRun *run, QfCleanOp *clean) {
  QfCleaner c = qf_cleaner(run);
  qf_sweep(&c, clean);
  return QF_OK;
}

QfChoice qf_choice_of(QfCleaner *c, MlirOperation op) {
  const QfRecipe usual = {.fallback = qf_default_choice(QF_SCHEME_DYNAMIC_INT8)}, *given = c->run->job->recipe;
  return qf_recipe_choose(given ? given : &usual, op, qf_pass_subgraph(c->run, op));
}

static void take_census(QfCleaner *c) {
  if (c->has_census) return;
  c->has_census = true;
  QfMap seen = {0};
  QfOps ops = qf_ops_within(c->arena, c->run->root);
  QF_EACH (op, &ops) {
    QfConstant constant;
    if (!qf_constant_of(qf_result(*op, 0), &constant) || constant.splat) continue;
    if (qf_map_add(c->arena, &seen, (uintptr_t)constant.data))
      c->elements += constant.type.count;
    else
      qf_map_add(c->arena, &c->tied, (uintptr_t)constant.data);
  }
}

bool qf_is_tied(QfCleaner *c, const QfConstant *constant) {
  take_census(c);
  return qf_map_get(&c->tied, (uintptr_t)constant->data);
}

int64_t qf_constant_elements_in_all(QfCleaner *c) {
  take_census(c);
  return c->elements;
}

static bool is_written_once(MlirValue value) {
  MlirAttribute info = qf_tensor_info(value);
  return !qf_entry(info, "alias").ptr && !qf_entry(info, "is_variable").ptr &&
         !qf_has_attr(qf_producer(value), QF_VARIABLE);
}

bool qf_is_plain_tensor(MlirValue value) { return qf_is_f32(value) && is_written_once(value); }

static bool is_simple(MlirOperation op) {
  return op.ptr && mlirOperationGetNumResults(op) == 1 && !mlirOperationGetNumRegions(op) &&
         !mlirOperationGetNumSuccessors(op) && qf_is_plain_tensor(qf_result(op, 0));
}

// A layer keeps its scheme when it takes over another op. Any other op would lose what a rule asks for it.
static bool would_lose_rule(MlirOperation op) {
  QfChoice choice;
  return !qf_row_or_empty(op)->weights && qf_pinned_choice(op, &choice);
}

bool qf_may_merge(QfCleaner *c, MlirValue value, MlirOperation reader) {
  MlirOperation op = qf_producer(value);
  if (!qf_has_one_use(value) || !is_simple(op) || !is_simple(reader) || qf_has_attr(op, QF_KEPT)) return false;
  QfSchemeId own = qf_choice_of(c, op).scheme, other = qf_choice_of(c, reader).scheme;
  if (own != other && (would_lose_rule(op) || would_lose_rule(reader))) return false;
  return own != QF_SCHEME_FLOAT && other != QF_SCHEME_FLOAT &&
         qf_schemes[own].activation_bits == qf_schemes[other].activation_bits;
}

MlirOperation qf_mergeable_source(QfCleaner *c, MlirValue value, MlirOperation reader) {
  for (; qf_may_merge(c, value, reader); value = qf_operand(qf_producer(value), 0))
    if (qf_row_or_empty(qf_producer(value))->idiom != QF_RESHAPES) return qf_producer(value);
  return (MlirOperation){0};
}

// A rule that leaves all ops float and a later one that picks a layer do not mean to hide that layer's weights.
static bool is_skipped(MlirOperation op) {
  QfChoice choice;
  for (; op.ptr && qf_pinned_choice(op, &choice); op = mlirOpOperandGetOwner(mlirValueGetFirstUse(qf_result(op, 0)))) {
    if (choice.scheme != QF_SCHEME_FLOAT) return false;
    if (qf_row_or_empty(op)->weights || !qf_is_used(qf_result(op, 0))) return true;
    MlirOperation user = mlirOpOperandGetOwner(mlirValueGetFirstUse(qf_result(op, 0)));
    if (!qf_pinned_choice(user, &choice)) return true;
  }
  return false;
}

bool qf_may_fold(MlirOperation op) {
  if (qf_has_attr(op, QF_KEPT) || mlirOperationGetNumRegions(op) || is_skipped(op)) return false;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    if (!is_written_once(qf_result(op, i))) return false;
    // An output must be written by an op, and the types that cross into a function must stay as they are.
    QF_EACH_USE (use, qf_result(op, i)) {
      MlirOperation user = mlirOpOperandGetOwner(use);
      if (qf_is_return(user) || (qf_type_of(qf_result(op, i)).count < 0 && qf_is_call(user))) return false;
    }
  }
  return true;
}

const char *qf_float_objection(QfCleaner *c, MlirOperation op) {
  const char *fault = qf_op_fault(c->target, op);
  return fault ? fault : qf_why_on_cpu(c->target, op, 0);
}

const char *qf_objection(QfCleaner *c, MlirOperation op) {
  const char *fault = qf_float_objection(c, op);
  unsigned bits = (unsigned)qf_activation_bits(c, op);
  return fault || !bits ? fault : qf_planned_fault(c->target, op, bits);
}

bool qf_readers_take(QfCleaner *c, MlirValue value, QfWeightForm form) {
  QF_EACH_USE (use, value) {
    MlirOperation reader = mlirOpOperandGetOwner(use);
    QfKernel kernel = qf_kernel(c->target, reader);
    if (qf_is_view(reader, QF_VIEW_DEQUANTIZE) ? !qf_readers_take(c, qf_result(reader, 0), form)
                                               : qf_dequantize_fault(&kernel, form) != NULL)
      return false;
  }
  return true;
}

bool qf_try_to_clamp(QfCleaner *c, MlirOperation op, QfInterval limits) {
  QfInterval own = qf_fused_limits(op);
  if (qf_interval_is_empty(own) || qf_interval_is_empty(limits)) return false;
  if (qf_clamps_nothing(limits)) return true;
  const char *known = qf_objection(c, op);
  if (!(qf_row_or_empty(op)->traits & QF_ACTIVATES) || !qf_set_fused_limits(op, qf_interval_clamp(own, limits)))
    return false;
  const char *objection = qf_objection(c, op);
  if (objection && objection != known) qf_set_fused_limits(op, own);
  return !objection || objection == known;
}

void qf_measure_as(QfCleaner *c, MlirValue value, MlirValue like, const char *suffix) {
  MlirContext context = c->run->context;
  int32_t index = qf_measured_index(like);
  MlirAttribute shape = qf_entry(qf_tensor_info(value), "shape");
  qf_tensor_set_name(value, qf_arena_format(c->arena, "%s/%s", qf_tensor_name(like), suffix), -1);
  MlirAttribute info = qf_with_entry(context, qf_tensor_info(value), "shape", shape);
  if (index >= 0) info = qf_with_entry(context, info, QF_MEASURED_AS, qf_int_attr(context, 32, index));
  qf_tensor_set_info(value, info);
}

void qf_erase_with_constants(MlirOperation op) {
  QfArena scratch = {0};
  QfOps constants = {0};
  QfMap seen = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirOperation source = qf_producer(qf_operand(op, i));
    bool is_stored = qf_is_constant_op(source) || qf_is_opaque(source);
    if (is_stored && qf_map_add(&scratch, &seen, QF_KEY(source))) QF_PUSH(&scratch, &constants, source);
  }
  if (qf_erase_if_unused(op))
    QF_EACH (constant, &constants) qf_erase_if_unused(*constant);
  qf_arena_free(&scratch);
}

void qf_replace_op(MlirOperation op, MlirValue value) {
  MlirValue result = qf_result(op, 0);
  mlirValueSetType(value, mlirValueGetType(result));
  qf_tensor_set_info(value, qf_tensor_info(result));
  mlirOperationSetLocation(qf_producer(value), mlirOperationGetLocation(op));
  qf_set_attr(qf_producer(value), QF_KEPT, qf_attr(op, QF_KEPT));
  mlirValueReplaceAllUsesOfWith(result, value);
  qf_erase_with_constants(op);
}

void qf_absorb_op(QfCleaner *c, MlirOperation op, MlirValue operand, MlirOperation source) {
  for (MlirValue value = operand; qf_producer(value).ptr != source.ptr;) {
    value = qf_operand(qf_producer(value), 0);
    qf_measure_as(c, value, qf_result(op, 0), "before_reshape");
  }
  qf_replace_op(op, operand);
}

MlirValue qf_build_like(MlirOperation origin, QfOpSpec spec) {
  QfBuilder builder = qf_builder_before(origin);
  MlirOperation op = qf_build(&builder, spec);
  QfChoice choice;
  if (qf_pinned_choice(origin, &choice)) qf_pin_choice(op, choice);
  return qf_result(op, 0);
}

MlirValue qf_build_deferred(const QfBuilder *builder, MlirValue constant, MlirType element) {
  MlirType type = qf_with_element(mlirValueGetType(constant), element);
  QfOpSpec cast = {.name = "tfl.cast", .operands = QF_VALUES(constant), .results = QF_TYPES(type)};
  MlirValue narrow =
      mlirTypeIsAF16(element) ? qf_build_value(builder, cast) : qf_build_quantize(builder, constant, element);
  qf_mark(qf_producer(narrow), QF_FOLD);
  qf_tensor_set_info(narrow, qf_tensor_info(constant));
  return narrow;
}

MlirValue qf_build_ints(QfCleaner *c, MlirOperation user, int rank, const int64_t *shape, const int32_t *values,
                        MlirValue owner, const char *suffix) {
  QfBuilder builder = qf_builder_before(user);
  MlirType type = qf_tensor_type_get(rank, shape, mlirIntegerTypeGet(builder.context, 32));
  size_t size = (size_t)qf_tensor_type(type).count * sizeof *values;
  MlirValue constant = qf_build_constant(&builder, type, qf_elements_copy(type, values, size, suffix));
  qf_tensor_set_name(constant, qf_arena_format(c->arena, "%s/%s", qf_tensor_name(owner), suffix), -1);
  return constant;
}

void qf_note_cleaned(QfCleaner *c, MlirOperation op, const char *what) {
  qf_pass_decide(c->run, op, qf_result(op, 0), (QfDecision){.kind = QF_CLEANED, .reason = what});
}

void qf_note_expanded(QfCleaner *c, MlirOperation op, MlirValue value, const char *what) {
  qf_pass_decide(c->run, op, value, (QfDecision){.kind = QF_CLEANED, .format = "float32", .reason = what});
}

bool qf_convolution_of(MlirOperation op, QfConvolution *out_convolution) {
  static const char *const strides[] = {"stride_h", "stride_w"};
  QfLayer *layer = &out_convolution->layer;
  const char *padding = qf_as_string(qf_attr(op, "padding"), "");
  out_convolution->pads = !strcmp(padding, "SAME");
  if (!out_convolution->pads && strcmp(padding, "VALID") != 0) return false;
  if (!qf_layer_of(op, layer) || layer->is_matrix || layer->input.index != 0) return false;
  for (int axis = 0; axis < 2; axis++) {
    int64_t sizes[] = {out_convolution->taps[axis] = qf_type_of(layer->weights.read).shape[1 + axis],
                       out_convolution->strides[axis] = qf_as_int(qf_attr(op, strides[axis]), 1),
                       out_convolution->dilations[axis] = qf_as_int(qf_attr(op, qf_dilation_name(axis)), 1)};
    for (size_t i = 0; i < QF_COUNT(sizes); i++)
      if (sizes[i] < 1 || sizes[i] > MAX_WINDOW_SIZE) return false;
  }
  return qf_type_of(layer->input.read).rank == 4;
}
