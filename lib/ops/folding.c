// The ops that can be folded, and the arithmetic among them.
#include "ops/folding.h"

#include <stdlib.h>

#include "constants/derived.h"
#include "ops/activation.h"
#include "ops/table.h"
#include "support/named_rows.h"

static double plus(double a, double b) { return a + b; }
static double minus(double a, double b) { return a - b; }
static double times(double a, double b) { return a * b; }
static double over(double a, double b) { return a / b; }
static double squared_gap(double a, double b) { return (a - b) * (a - b); }
static double negated(double x) { return -x; }
static double squared(double x) { return x * x; }
static double inverse_root(double x) { return 1 / sqrt(x); }
static double logistic(double x) { return 1 / (1 + exp(-x)); }

// Where the element of a broadcast operand lies that meets element `at` of a tensor of `type`.
static int64_t broadcast_index(const QfTensorType *type, const QfTensorType *operand, int64_t at) {
  if (operand->count == type->count) return at;
  int64_t index = 0, stride = 1;
  for (int axis = type->rank, own = operand->rank; own-- > 0 && axis-- > 0; at /= type->shape[axis]) {
    if (operand->shape[own] > 1) index += at % type->shape[axis] * stride;
    stride *= operand->shape[own];
  }
  return index;
}

static bool is_broadcast_of(const QfTensorType *type, const QfTensorType *a, const QfTensorType *b) {
  if (type->rank != QF_MAX(a->rank, b->rank)) return false;
  for (int back = 1; back <= type->rank; back++) {
    int64_t left = back <= a->rank ? a->shape[a->rank - back] : 1,
            right = back <= b->rank ? b->shape[b->rank - back] : 1;
    if ((left != right && left != 1 && right != 1) || type->shape[type->rank - back] != QF_MAX(left, right))
      return false;
  }
  return true;
}

static bool fold_binary(const QfFold *f, double (*function)(double, double)) {
  const QfConstant *a = &f->operands[0], *b = &f->operands[f->operand_count - 1];
  if (f->operand_count != 2 || !is_broadcast_of(&f->type, &a->type, &b->type)) return false;
  for (int64_t i = 0; i < f->type.count; i++)
    f->out[i] = function(qf_constant_float(a, broadcast_index(&f->type, &a->type, i)),
                         qf_constant_float(b, broadcast_index(&f->type, &b->type, i)));
  return true;
}

static bool fold_broadcast(const QfFold *f) {
  const QfConstant *source = &f->operands[0];
  if (!is_broadcast_of(&f->type, &f->type, &source->type)) return false;
  for (int64_t i = 0; i < f->type.count; i++)
    f->out[i] = qf_constant_float(source, broadcast_index(&f->type, &source->type, i));
  return true;
}

static bool fold_unary(const QfFold *f, double (*function)(double)) {
  if (!qf_fold_copy(f)) return false;
  for (int64_t i = 0; i < f->type.count; i++) f->out[i] = function(f->out[i]);
  return true;
}

static bool fold_cast(const QfFold *f) {
  return f->type.kind == QF_ELEMENT_FLOAT ? qf_fold_copy(f) : fold_unary(f, trunc);
}

static bool fold_sum(const QfFold *f) {
  const QfTensorType *source = &f->operands[0].type;
  QfTensorType kept = *source;
  int64_t axes[QF_MAX_TENSOR_RANK], count = 1;
  size_t axis_count;
  if (!qf_constant_ints(qf_operand(f->op, 1), axes, QF_COUNT(axes), &axis_count) || source->count < 1) return false;
  for (size_t i = 0; i < axis_count; i++) {
    if (axes[i] < -source->rank || axes[i] >= source->rank) return false;
    kept.shape[axes[i] < 0 ? axes[i] + source->rank : axes[i]] = 1;
  }
  for (int axis = 0; axis < kept.rank; axis++) count *= kept.shape[axis];
  if (count != f->type.count) return false;
  kept.count = count;
  for (int64_t i = 0; i < source->count; i++)
    f->out[broadcast_index(source, &kept, i)] += qf_constant_float(&f->operands[0], i);
  return true;
}

static bool fold_mean(const QfFold *f) {
  if (!fold_sum(f)) return false;
  for (int64_t i = 0; i < f->type.count; i++) f->out[i] /= (double)f->operands[0].type.count / (double)f->type.count;
  return true;
}

bool qf_fake_grid_of(MlirOperation op, QfFakeGrid *out_grid) {
  float min = (float)qf_as_float(qf_attr(op, "min"), 0), max = (float)qf_as_float(qf_attr(op, "max"), 0);
  int64_t bits = qf_as_int(qf_attr(op, "num_bits"), 0);
  if (bits < 2 || bits > 16) return false;
  // In float32, as the kernel does.
  float steps = (float)((1 << bits) - 1 - qf_as_bool(qf_attr(op, "narrow_range"), false)), step = (max - min) / steps;
  if (!(step > 0) || !isnormal(step)) return false;
  float below = fminf(fmaxf(roundf(-min / step), 0), steps);
  *out_grid = (QfFakeGrid){{-below * step, (steps - below) * step}, step, (int)bits};
  return true;
}

static bool fold_fake_quant(const QfFold *f) {
  QfFakeGrid grid;
  if (!qf_fake_grid_of(f->op, &grid) || !qf_fold_copy(f)) return false;
  float min = (float)grid.range.min, max = (float)grid.range.max, step = (float)grid.step, inverse = 1 / step;
  for (int64_t i = 0; i < f->type.count; i++)
    f->out[i] = roundf((fminf(fmaxf((float)f->out[i], min), max) - min) * inverse) * step + min;
  return true;
}

// One of the three functions is set.
typedef struct {
  const char *name;
  QfFolder *fold;
  double (*unary)(double);
  double (*binary)(double, double);
} Folder;

// Sorted by name.
static const Folder folders[] = {
    {"tfl.abs", .unary = fabs},
    {"tfl.add", .binary = plus},
    {"tfl.broadcast_to", .fold = fold_broadcast},
    {"tfl.cast", .fold = fold_cast},
    {"tfl.concatenation", .fold = qf_fold_concatenation},
    {"tfl.cos", .unary = cos},
    {"tfl.div", .binary = over},
    {"tfl.exp", .unary = exp},
    {"tfl.expand_dims", .fold = qf_fold_copy},
    {"tfl.fake_quant", .fold = fold_fake_quant},
    {"tfl.gather", .fold = qf_fold_gather},
    {"tfl.gather_nd", .fold = qf_fold_gather_nd},
    {"tfl.log", .unary = log},
    {"tfl.logistic", .unary = logistic},
    {"tfl.maximum", .binary = fmax},
    {"tfl.mean", .fold = fold_mean},
    {"tfl.minimum", .binary = fmin},
    {"tfl.mul", .binary = times},
    {"tfl.neg", .unary = negated},
    {"tfl.pack", .fold = qf_fold_concatenation},
    {"tfl.pow", .binary = pow},
    {"tfl.relu", .fold = qf_fold_copy},
    {"tfl.relu6", .fold = qf_fold_copy},
    {"tfl.reshape", .fold = qf_fold_copy},
    {"tfl.rsqrt", .unary = inverse_root},
    {"tfl.sin", .unary = sin},
    {"tfl.slice", .fold = qf_fold_slice},
    {"tfl.split", .fold = qf_fold_split},
    {"tfl.split_v", .fold = qf_fold_split},
    {"tfl.sqrt", .unary = sqrt},
    {"tfl.square", .unary = squared},
    {"tfl.squared_difference", .binary = squared_gap},
    {"tfl.squeeze", .fold = qf_fold_copy},
    {"tfl.strided_slice", .fold = qf_fold_strided_slice},
    {"tfl.sub", .binary = minus},
    {"tfl.sum", .fold = fold_sum},
    {"tfl.tanh", .unary = tanh},
    {"tfl.transpose", .fold = qf_fold_transpose},
    {"tfl.unpack", .fold = qf_fold_unpack},
};

static const Folder *folder_of(MlirOperation op) {
  return QF_FIND_NAMED_ROW(qf_op_name(op), folders, QF_COUNT(folders));
}

bool qf_is_foldable(MlirOperation op) { return folder_of(op) && mlirOperationGetNumResults(op); }

bool qf_is_foldable_type(const QfTensorType *type) {
  if (type->quantized || type->count < 1) return false;
  return type->kind == QF_ELEMENT_FLOAT ? type->bits == 32
                                        : type->kind == QF_ELEMENT_INT && type->bits >= 32 && type->bits <= 64;
}

static bool clamp(const QfFold *f) {
  const QfOpRow *row = qf_op_row(f->op);
  QfInterval limits = row && row->activation ? qf_activation_limits(row->activation) : qf_fused_limits(f->op);
  for (int64_t i = 0; !qf_clamps_nothing(limits) && i < f->type.count; i++)
    f->out[i] = fmin(fmax(f->out[i], limits.min), limits.max);
  return !qf_interval_is_empty(limits);
}

// Null where the kernel would round or overflow an integer, or a double may have. The caller frees them.
static void *stored_elements(const QfFold *f) {
  size_t count = (size_t)f->type.count;
  void *data = qf_alloc(count, (size_t)f->type.bits / 8);
  for (size_t i = 0; i < count; i++) {
    double value = f->out[i];
    if (f->type.kind == QF_ELEMENT_FLOAT) {
      ((float *)data)[i] = (float)value;
    } else if (value != trunc(value) || fabs(value) > INT32_MAX) {
      free(data);
      return NULL;
    } else if (f->type.bits == 32) {
      ((int32_t *)data)[i] = (int32_t)value;
    } else {
      ((int64_t *)data)[i] = (int64_t)value;
    }
  }
  return data;
}

// Derived values are slow to read one at a time.
static const QfConstant *spell_out(QfArena *arena, const QfConstant *operands, intptr_t count) {
  QfConstant *plain = qf_arena_copy(arena, operands, (size_t)count * sizeof *operands);
  for (QfConstant *operand = plain; operand < plain + count; operand++) {
    if (!qf_is_derived(operand)) continue;
    float *values = QF_NEW(arena, float, (size_t)operand->type.count);
    qf_derived_read(operand, 0, (size_t)operand->type.count, values);
    *operand = (QfConstant){.op = operand->op, .type = operand->type, .data = (const uint8_t *)values};
  }
  return plain;
}

static void *compute(const Folder *folder, QfFold f) {
  QfArena scratch = {0};
  f.operands = spell_out(&scratch, f.operands, f.operand_count);
  f.out = QF_NEW(&scratch, double, (size_t)f.type.count);
  bool fits = folder->fold    ? folder->fold(&f)
              : folder->unary ? fold_unary(&f, folder->unary)
                              : fold_binary(&f, folder->binary);
  void *data = fits && clamp(&f) ? stored_elements(&f) : NULL;
  qf_arena_free(&scratch);
  return data;
}

MlirValue qf_fold_result(MlirOperation op, const QfConstant *operands, intptr_t result) {
  const Folder *folder = folder_of(op);
  MlirValue value = qf_result(op, result);
  QfFold f = {op, operands, mlirOperationGetNumOperands(op), result, qf_type_of(value), NULL};
  if (!folder || !qf_is_foldable_type(&f.type) || f.type.bits % 32) return (MlirValue){0};
  void *data = compute(folder, f);
  if (!data) return (MlirValue){0};
  QfArena arena = {0};
  QfBuilder builder = qf_builder_before(op);
  MlirType type = mlirValueGetType(value);
  size_t size = (size_t)f.type.count * (size_t)f.type.bits / 8;
  MlirAttribute elements = qf_elements_take(type, data, size, qf_resource_name(&arena, value, "folded"));
  qf_arena_free(&arena);
  return qf_build_constant(&builder, type, elements);
}
