// How an application reads a model's output: as the user says, or as the ops before the output show.
#include "ops/output_use.h"

#include <string.h>

#include "constants/constant.h"
#include "ir/tensors.h"
#include "ops/table.h"
#include "ops/views.h"

// Heads are short. The limit keeps a graph that forks at every step from taking long.
enum { MAX_HEAD_OPS = 256, MAX_LENGTH_OPS = 8 };

const char *const qf_output_use_names[QF_USE_COUNT] = {"values", "softmax", "sigmoid", "cosine"};

static const struct {
  const char *name;
  QfGraphUse use;
} last_ops[] = {
    {"tfl.l2_normalization", {QF_USE_COSINE, true}},
    {"tfl.log_softmax", {QF_USE_SOFTMAX, false}},
    {"tfl.logistic", {QF_USE_SIGMOID, true}},
    {"tfl.softmax", {QF_USE_SOFTMAX, true}},
};

QfStatus qf_parse_output_uses(QfArena *arena, const QfStrings *flags, QfGivenUses *out_uses) {
  *out_uses = (QfGivenUses){0};
  QF_EACH (flag, flags) {
    const char *equals = strrchr(*flag, '='), *word = equals ? equals + 1 : *flag;
    QfOutputUse use = QF_USE_VALUES;
    while (use < QF_USE_COUNT && strcmp(word, qf_output_use_names[use]) != 0) use++;
    if (use == QF_USE_COUNT || equals == *flag)
      return qf_usage_error("--output-use: takes [NAME=] and values, softmax, sigmoid or cosine, not '%s'", *flag);
    const char *name = equals ? qf_arena_copy(arena, *flag, (size_t)(equals - *flag)) : NULL;
    QF_PUSH(arena, out_uses, (struct QfGivenUse){.name = name, .use = use});
  }
  return QF_OK;
}

bool qf_given_output_use(QfGivenUses *uses, const char *port, MlirValue output, QfOutputUse *out_use) {
  const struct QfGivenUse *found = NULL;
  QF_EACH (given, uses) {
    bool is_named =
        given->name && (!strcmp(given->name, qf_tensor_name(output)) || (port && !strcmp(given->name, port)));
    given->is_matched |= is_named;
    if (is_named || (!given->name && !(found && found->name))) found = given;
  }
  if (found) *out_use = found->use;
  return found;
}

QfStatus qf_check_uses_matched(const QfGivenUses *uses) {
  QF_EACH (given, uses) {
    if (given->name && !given->is_matched)
      return qf_usage_error("--output-use: the model has no output '%s'; `quantfold inspect` lists them", given->name);
  }
  return QF_OK;
}

static bool is_computed(MlirValue value) {
  return qf_is_f32(value) && !qf_is_constant_op(qf_producer(qf_look_through(value, QF_VIEW_CONVERSION)));
}

// Whether the value is a root of a sum, or its reciprocal.
static bool is_length(MlirValue value) {
  bool has_root = false;
  for (int step = 0; step < MAX_LENGTH_OPS; step++) {
    MlirOperation op = value.ptr ? qf_producer(value) : (MlirOperation){0};
    const QfOpRow *row = op.ptr ? qf_op_row(op) : NULL;
    if (!row || row->weights) return false;
    if (row->arithmetic == QF_TOTAL) return has_root;
    has_root |= row->arithmetic == QF_ROOT || row->traits & QF_RECIPROCAL;
    value = qf_operand(op, is_computed(qf_operand(op, 0)) ? 0 : 1);
  }
  return false;
}

static int64_t last_size(MlirValue value) {
  QfTensorType type = qf_type_of(value);
  return type.rank > 0 ? type.shape[type.rank - 1] : 1;
}

static QfGraphUse find_use(MlirValue value, int *ops_left);

// The use that all the op's operands have. Only a sigmoid's holds whichever way the values are then arranged.
static QfGraphUse shared_use(MlirOperation op, int *ops_left) {
  QfGraphUse shared = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = qf_operand(op, i);
    if (!is_computed(operand)) continue;
    QfGraphUse own = find_use(operand, ops_left);
    bool keeps_rows = last_size(operand) == last_size(qf_result(op, 0));
    if (!own.use || (shared.use && own.use != shared.use) || (own.use != QF_USE_SIGMOID && !keeps_rows))
      return (QfGraphUse){0};
    shared = own;
  }
  return shared;
}

static QfGraphUse find_use(MlirValue value, int *ops_left) {
  MlirOperation op = qf_producer(qf_look_through(value, QF_VIEW_CONVERSION));
  const QfOpRow *row = op.ptr && (*ops_left)-- > 0 ? qf_op_row(op) : NULL;
  if (!row) return (QfGraphUse){0};
  for (size_t i = 0; i < QF_COUNT(last_ops); i++) {
    if (qf_op_is(op, last_ops[i].name)) return last_ops[i].use;
  }
  bool scales = row->arithmetic == QF_TIMES || row->arithmetic == QF_OVER;
  if (scales && (is_length(qf_operand(op, 1)) || is_length(qf_operand(op, 0))))
    return (QfGraphUse){QF_USE_COSINE, true};
  return row->traits & QF_COPIES ? shared_use(op, ops_left) : (QfGraphUse){0};
}

QfGraphUse qf_use_in_graph(MlirValue value) {
  int ops_left = MAX_HEAD_OPS;
  return value.ptr ? find_use(value, &ops_left) : (QfGraphUse){0};
}
