// Folds the ops that only move elements.
#include "constants/pieces.h"
#include "ops/folding.h"

// Elements of a constant, in the order of nested loops.
typedef struct {
  const QfConstant *source;
  int64_t first, sizes[QF_MAX_TENSOR_RANK], strides[QF_MAX_TENSOR_RANK];
} Selection;

static Selection all_of(const QfConstant *source) {
  Selection s = {.source = source};
  for (int axis = 0; axis < source->type.rank; axis++) {
    s.sizes[axis] = source->type.shape[axis];
    s.strides[axis] = (int64_t)qf_inner_size(&source->type, axis);
  }
  return s;
}

// Keeps `size` indices of an axis. False if they are not all there.
static bool narrow(Selection *s, int axis, int64_t begin, int64_t size, int64_t step) {
  int64_t whole = s->sizes[axis];
  if (begin < 0 || begin >= whole || size < 1 || size > whole || step < -whole || step > whole) return false;
  int64_t last = begin + (size - 1) * step;
  s->first += begin * s->strides[axis];
  s->sizes[axis] = size;
  s->strides[axis] *= step;
  return last >= 0 && last < whole;
}

static bool copy(const QfFold *f, const Selection *s) {
  int rank = s->source->type.rank;
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++) count *= s->sizes[axis];
  if (count != f->type.count) return false;
  for (int64_t i = 0; i < count; i++) {
    int64_t at = s->first, rest = i;
    for (int axis = rank; axis-- > 0; rest /= s->sizes[axis]) at += rest % s->sizes[axis] * s->strides[axis];
    f->out[i] = qf_constant_float(s->source, at);
  }
  return true;
}

// An operand with a number for each axis of the first.
static bool read_by_axis(MlirOperation op, intptr_t operand, int64_t out_items[QF_MAX_TENSOR_RANK]) {
  size_t count;
  return qf_constant_ints(qf_operand(op, operand), out_items, QF_MAX_TENSOR_RANK, &count) &&
         (int)count == qf_type_of(qf_operand(op, 0)).rank;
}

// -1 if there is no such axis.
static int axis_in(int64_t axis, int rank) {
  return axis < -rank || axis >= rank ? -1 : (int)(axis < 0 ? axis + rank : axis);
}
static int axis_option(const QfFold *f, int rank) { return axis_in(qf_as_int(qf_attr(f->op, "axis"), 0), rank); }

bool qf_fold_copy(const QfFold *f) {
  if (f->operands[0].type.count != f->type.count) return false;
  for (int64_t i = 0; i < f->type.count; i++) f->out[i] = qf_constant_float(&f->operands[0], i);
  return true;
}

bool qf_permutation_of(MlirOperation op, int64_t out_permutation[QF_MAX_TENSOR_RANK]) {
  QfTensorType source = qf_type_of(qf_operand(op, 0)), result = qf_type_of(qf_result(op, 0));
  if (!read_by_axis(op, 1, out_permutation) || result.rank != source.rank) return false;
  unsigned seen = 0;
  for (int i = 0; i < source.rank; i++) {
    int axis = axis_in(out_permutation[i], source.rank);
    if (axis < 0 || seen >> axis & 1 || result.shape[i] != source.shape[axis]) return false;
    seen |= 1U << axis;
    out_permutation[i] = axis;
  }
  return true;
}

bool qf_fold_transpose(const QfFold *f) {
  int64_t permutation[QF_MAX_TENSOR_RANK] = {0};
  if (!qf_permutation_of(f->op, permutation)) return false;
  Selection plain = all_of(&f->operands[0]), s = plain;
  for (int i = 0; i < f->type.rank; i++)
    s.sizes[i] = plain.sizes[permutation[i]], s.strides[i] = plain.strides[permutation[i]];
  return copy(f, &s);
}

bool qf_fold_slice(const QfFold *f) {
  int64_t begins[QF_MAX_TENSOR_RANK], sizes[QF_MAX_TENSOR_RANK];
  if (!read_by_axis(f->op, 1, begins) || !read_by_axis(f->op, 2, sizes)) return false;
  Selection s = all_of(&f->operands[0]);
  for (int axis = 0; axis < s.source->type.rank; axis++) {
    if (begins[axis] < 0) return false;
    if (!narrow(&s, axis, begins[axis], sizes[axis] == -1 ? s.sizes[axis] - begins[axis] : sizes[axis], 1))
      return false;
  }
  return copy(f, &s);
}

static bool mask_has(const QfFold *f, const char *mask, int axis) {
  return (uint64_t)qf_as_int(qf_attr(f->op, mask), 0) >> axis & 1;
}

// As in Python: a negative one counts from the end, and one beyond the axis stops there.
static int64_t bound_in(int64_t bound, int64_t size, int64_t step) {
  if (bound < 0) bound = QF_MAX(bound, -size - 1) + size;
  return step > 0 ? QF_MIN(QF_MAX(bound, 0), size) : QF_MIN(bound, size - 1);
}

bool qf_fold_strided_slice(const QfFold *f) {
  int64_t begins[QF_MAX_TENSOR_RANK], ends[QF_MAX_TENSOR_RANK], steps[QF_MAX_TENSOR_RANK];
  if (!read_by_axis(f->op, 1, begins) || !read_by_axis(f->op, 2, ends) || !read_by_axis(f->op, 3, steps)) return false;
  if (qf_as_int(qf_attr(f->op, "ellipsis_mask"), 0) || qf_as_int(qf_attr(f->op, "new_axis_mask"), 0) ||
      qf_as_int(qf_attr(f->op, "offset"), 0))
    return false;
  Selection s = all_of(&f->operands[0]);
  for (int axis = 0; axis < s.source->type.rank; axis++) {
    int64_t size = s.sizes[axis], step = steps[axis];
    if (!step || step < -size || step > size) return false;
    int64_t begin = mask_has(f, "begin_mask", axis) ? (step > 0 ? 0 : size - 1) : bound_in(begins[axis], size, step);
    int64_t end = mask_has(f, "end_mask", axis) ? (step > 0 ? size : -1) : bound_in(ends[axis], size, step);
    int64_t count = mask_has(f, "shrink_axis_mask", axis) ? 1 : (end - begin + step - (step > 0 ? 1 : -1)) / step;
    if (!narrow(&s, axis, begin, count, step)) return false;
  }
  return copy(f, &s);
}

// An even split takes its axis first, and one with sizes takes it last. The results' types give the sizes of both.
bool qf_fold_split(const QfFold *f) {
  if (f->operand_count < 2) return false;
  bool is_even = f->operand_count == 2;
  const QfConstant *source = &f->operands[is_even], *given = &f->operands[is_even ? 0 : 2];
  int axis = axis_in(qf_constant_int(given, 0), source->type.rank);
  if (axis < 0) return false;
  int64_t begin = 0, total = 0;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(f->op); i++) {
    QfTensorType part = qf_type_of(qf_result(f->op, i));
    if (part.rank != source->type.rank || part.count < 1) return false;
    if (i == f->result) begin = total;
    total += part.shape[axis];
  }
  Selection s = all_of(source);
  return total == s.sizes[axis] && narrow(&s, axis, begin, f->type.shape[axis], 1) && copy(f, &s);
}

bool qf_fold_unpack(const QfFold *f) {
  Selection s = all_of(&f->operands[0]);
  int axis = axis_option(f, s.source->type.rank);
  return axis >= 0 && narrow(&s, axis, f->result, 1, 1) && copy(f, &s);
}

// Each operand gives one run of elements to each index of the axes before `axis`.
bool qf_fold_concatenation(const QfFold *f) {
  int axis = axis_option(f, f->type.rank);
  if (axis < 0) return false;
  int64_t row = (int64_t)qf_inner_size(&f->type, axis - 1), rows = f->type.count / row, start = 0;
  for (const QfConstant *part = f->operands; part < f->operands + f->operand_count; part++) {
    int64_t run = part->type.count / rows;
    if (part->type.count % rows || start + run > row) return false;
    for (int64_t i = 0; i < part->type.count; i++) f->out[i / run * row + start + i % run] = qf_constant_float(part, i);
    start += run;
  }
  return start == row;
}

bool qf_fold_gather(const QfFold *f) {
  const QfConstant *table = &f->operands[0], *indices = &f->operands[f->operand_count - 1];
  int axis = axis_option(f, table->type.rank);
  if (f->operand_count != 2 || axis < 0 || qf_as_int(qf_attr(f->op, "batch_dims"), 0)) return false;
  int64_t size = table->type.shape[axis], inner = (int64_t)qf_inner_size(&table->type, axis),
          picks = indices->type.count;
  if (f->type.count % picks || f->type.count / picks != table->type.count / size) return false;
  for (int64_t i = 0; i < f->type.count; i++) {
    int64_t index = qf_constant_int(indices, i / inner % picks);
    if (index < 0 || index >= size) return false;
    f->out[i] = qf_constant_float(table, (i / inner / picks * size + index) * inner + i % inner);
  }
  return true;
}

// The last axis of the indices gives a position along the table's first axes.
bool qf_fold_gather_nd(const QfFold *f) {
  const QfConstant *table = &f->operands[0], *indices = &f->operands[f->operand_count - 1];
  if (f->operand_count != 2 || indices->type.rank < 1) return false;
  int64_t depth = indices->type.shape[indices->type.rank - 1], picks = indices->type.count / depth;
  if (depth > table->type.rank) return false;
  int64_t inner = (int64_t)qf_inner_size(&table->type, (int)depth - 1);
  if (f->type.count % picks || f->type.count / picks != inner) return false;
  for (int64_t pick = 0; pick < picks; pick++) {
    int64_t row = 0;
    for (int axis = 0; axis < depth; axis++) {
      int64_t index = qf_constant_int(indices, pick * depth + axis);
      if (index < 0 || index >= table->type.shape[axis]) return false;
      row = row * table->type.shape[axis] + index;
    }
    for (int64_t i = 0; i < inner; i++) f->out[pick * inner + i] = qf_constant_float(table, row * inner + i);
  }
  return true;
}
