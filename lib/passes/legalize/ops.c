// qf-legalize-ops: replaces an op with an equal form, if the target has less trouble with that.
#include "ops/table.h"
#include "passes/legalize/passes.h"
#include "passes/legalize/replacement.h"
#include "recipe/recipe.h"
#include "targets/list.h"
#include "targets/support.h"

// A form's own ops may have forms in turn. Three levels of groups join over a million inputs.
enum { MAX_DEPTH = 4 };

typedef struct {
  int target, scheme;
  bool strict;
} Options;

typedef struct {
  QfPassRun *run;
  const QfTarget *target;
  const QfRecipe *recipe;
} Legalizing;

typedef struct {
  enum { FINE, SLOW, ON_THE_CPU, STAYS_FLOAT, CANNOT_RUN } level;
  const char *why;
} Trouble;

unsigned qf_planned_bits(QfPassRun *run, const QfRecipe *recipe, MlirOperation op) {
  bool reads_floats = false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) reads_floats |= qf_is_f32(qf_operand(op, i));
  if (!reads_floats) return 0;
  return (unsigned)qf_schemes[qf_recipe_choose(recipe, op, qf_pass_subgraph(run, op)).scheme].activation_bits;
}

static Trouble trouble_with(const Legalizing *l, MlirOperation op) {
  if (!qf_is_operator(op)) return (Trouble){FINE, NULL};
  const char *why = qf_op_fault(l->target, op);
  if (why) return (Trouble){CANNOT_RUN, why};
  unsigned bits = qf_planned_bits(l->run, l->recipe, op);
  if (bits) why = qf_planned_fault(l->target, op, bits);
  if (why) return (Trouble){STAYS_FLOAT, why};
  why = qf_why_on_cpu(l->target, op, bits);
  if (why) return (Trouble){ON_THE_CPU, why};
  if (bits && qf_row_or_empty(op)->arithmetic == QF_OVER && !qf_is_computed(qf_through_stats(qf_operand(op, 1))))
    return (Trouble){SLOW, "in integers, a product is faster and finer than a division"};
  return (Trouble){FINE, NULL};
}

// Those between the two.
static QfOps ops_since(QfArena *arena, MlirOperation before, MlirOperation op) {
  QfOps ops = {0};
  for (MlirOperation at = qf_next_op(before); !mlirOperationEqual(at, op); at = qf_next_op(at))
    QF_PUSH(arena, &ops, at);
  return ops;
}

static bool legalize(const Legalizing *l, MlirOperation op, int depth);

// Builds the form, and keeps it if its worst op is better than `old`.
static bool try_form(const Legalizing *l, MlirOperation op, const QfEqualForm *form, Trouble old, int depth) {
  QfArena *arena = &l->run->arena;
  QfReplacement r = qf_replacement_of(arena, op);
  r.bits = qf_planned_bits(l->run, l->recipe, op);
  MlirOperation start = qf_producer(qf_build_no_value(&r.builder));
  MlirValue value = r.type.rank < 0 ? (MlirValue){0} : form->build(&r);
  // This reader follows the value through further rewrites.
  MlirOperation end =
      value.ptr ? qf_build(&r.builder, (QfOpSpec){.name = "qf.hold", .operands = QF_VALUES(value)}) : op;
  QfOps built = ops_since(arena, start, end);
  QF_EACH (part, &built) {
    if (value.ptr) legalize(l, *part, depth + 1);
  }
  built = ops_since(arena, start, end);
  bool is_better = value.ptr;
  QF_EACH (part, &built) is_better = is_better && trouble_with(l, *part).level < old.level;
  if (value.ptr) {
    value = qf_operand(end, 0);
    mlirOperationDestroy(end);
  }
  mlirOperationDestroy(start);
  for (size_t i = built.count; !is_better && i-- > 0;) mlirOperationDestroy(built.items[i]);
  if (!is_better) return false;
  if (!depth) qf_pass_decide(l->run, op, qf_result(op, 0), (QfDecision){.kind = QF_OP_REWRITTEN, .reason = old.why});
  qf_replacement_finish(&r, value);
  return true;
}

static bool legalize(const Legalizing *l, MlirOperation op, int depth) {
  static const QfEqualForm *const lists[] = {qf_movement_forms, qf_arithmetic_forms, qf_layer_forms};
  if (depth == MAX_DEPTH || mlirOperationGetNumResults(op) != 1 || mlirOperationGetNumRegions(op)) return false;
  for (size_t i = 0; i < QF_COUNT(lists); i++)
    for (const QfEqualForm *form = lists[i]; form->name; form++) {
      if (!qf_op_is(op, form->name) || !qf_operand(op, 0).ptr) continue;
      Trouble trouble = trouble_with(l, op);
      if (trouble.level != FINE && try_form(l, op, form, trouble, depth)) return true;
    }
  return false;
}

static QfStatus run(QfPassRun *run) {
  const Options *options = run->options;
  const QfRecipe uniform = {.fallback = qf_default_choice((QfSchemeId)options->scheme)};
  const Legalizing l = {run, qf_pass_target(run, options->target), run->job->recipe ? run->job->recipe : &uniform};
  if (!qf_is_restricted(l.target) && !options->strict) return QF_OK;
  QfOps ops = qf_ops_within(&run->arena, run->root);
  bool changed = false;
  QF_EACH (op, &ops) changed |= legalize(&l, *op, 0);
  if (changed) qf_erase_unused_constants(&run->arena, run->root);
  return QF_OK;
}

static const QfOption options[] = {
    QF_TARGET_OPTION(Options, target),
    QF_CHOICE_OPTION(Options, scheme, "scheme", "int8", qf_scheme_names, "The scheme of every op"),
    QF_BOOL_OPTION(Options, strict, "strict", false, "Also for a target that has every op, where one would stay float"),
    {0},
};

const QfPass qf_legalize_ops = {
    .name = "qf-legalize-ops",
    .summary = "Rewrite the ops that the target lacks as equal ones that it has",
    .description =
        "It also rewrites an op that would stay float, or that the target's accelerator would leave to the CPU, if the "
        "new ops would not. New tensors get ranges that follow from the measured ones.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run,
};
