// The error of --strict: the ops that would stay float, and why.
#include "passes/verify/strict_failure.h"

#include <mlir-c/Diagnostics.h>
#include <string.h>

#include "ir/tensors.h"

#define FORBIDDEN "would stay float, which --strict forbids: %s"

enum { MAX_REASONS = 8, MAX_TYPES = 4, MAX_NAME_BYTES = 40 };

typedef struct {
  const char *name;
  size_t count;
} OpType;

typedef struct {
  const QfRefusedOp *example;
  size_t others;
  QF_VEC(OpType) types;  // Of the others.
} Cause;

static void count_other(QfArena *arena, Cause *cause, const char *name) {
  cause->others++;
  QF_EACH (type, &cause->types) {
    if (strcmp(type->name, name) != 0) continue;
    type->count++;
    return;
  }
  QF_PUSH(arena, &cause->types, (OpType){name, 1});
}

static void emit(QfPassRun *run, QfText *line) {
  run->failed = true;
  mlirEmitError(mlirLocationUnknownGet(run->context), qf_text_move_to(line, &run->arena));
}

static void emit_cause(QfPassRun *run, const Cause *cause) {
  QfText line = {0};
  qf_text_add(&line, "'%s' op " FORBIDDEN, qf_op_name(cause->example->op), cause->example->reason);
  emit(run, &line);
  const char *name = qf_name_tail(&run->arena, qf_tensor_name(qf_result(cause->example->op, 0)), MAX_NAME_BYTES);
  qf_text_add(&line, "    at '%s'", name);
  if (cause->others) qf_text_add(&line, ", and %zu more:", cause->others);
  for (size_t i = 0; i < QF_MIN(cause->types.count, MAX_TYPES); i++)
    qf_text_add(&line, "%s %zu %s", i ? "," : "", cause->types.items[i].count, cause->types.items[i].name);
  if (cause->types.count > MAX_TYPES) qf_text_add(&line, ", ...");
  emit(run, &line);
}

void qf_fail_strictly(QfPassRun *run, const QfRefusedOps *refused) {
  if (!run->job->report) {
    QF_EACH (item, refused) qf_pass_fail(run, item->op, FORBIDDEN, item->reason);
    return;
  }
  Cause causes[MAX_REASONS] = {0};
  size_t count = 0, unlisted = 0;
  // Backwards, since it is the last op of a stretch that keeps those before it float.
  for (size_t i = refused->count; i-- > 0;) {
    const QfRefusedOp *item = &refused->items[i];
    size_t at = 0;
    while (at < count && strcmp(causes[at].example->reason, item->reason) != 0) at++;
    if (at < count)
      count_other(&run->arena, &causes[at], qf_op_name(item->op));
    else if (count < MAX_REASONS)
      causes[count++].example = item;
    else
      unlisted++;
  }
  for (size_t i = 0; i < count; i++) emit_cause(run, &causes[i]);
  if (!unlisted) return;
  QfText line = {0};
  qf_text_add(&line, "and %zu more op%s, for other reasons", unlisted, qf_plural((int64_t)unlisted));
  emit(run, &line);
}
