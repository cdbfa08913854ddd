// Lowers slice and strided slice with constant bounds.
#include <stdlib.h>

#include "lowering/families.h"

QfStatus qf_lower_slice(QfLowering *l) {
  QfOperand x;
  QfIndices begin, size;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, x.shape.rank, &begin));
  QF_TRY(qf_read_indices(l, 2, x.shape.rank, &size));
  QfSlice slice = {0};
  for (int i = 0; i < x.shape.rank; i++) {
    QfExtent rest = qf_extent_sum(l->b, x.shape.axes[i], qf_fixed_extent(-begin.items[i]));
    if (begin.items[i] < 0 || size.items[i] < -1 || (qf_extent_is_fixed(rest) && size.items[i] > rest.count))
      return qf_error("the slice lies outside the tensor on axis %d", i);
    qf_extents_add(&slice.shape, size.items[i] == -1 ? rest : qf_fixed_extent(size.items[i]));
    slice.offsets[i] = begin.items[i];
    slice.strides[i] = 1;
  }
  QF_TRY(qf_check_extents(&slice.shape));
  l->result = qf_extract_slice(l->b, x.value, &slice);
  return QF_OK;
}

// One item of a subscript, as in Python's x[begin:end:step].
typedef struct {
  int64_t begin, end, step;
  bool from_start, to_end, end_is_length;
  bool is_index, is_new_axis, is_ellipsis;
} Subscript;

// What a strided slice takes, and the shape that it gives to that.
typedef struct {
  QfSlice slice;
  bool runs_backwards;
  QfExtents shape;
} Selection;

static bool mask_has(QfLowering *l, const char *name, int bit) { return qf_as_int(qf_attr(l->op, name), 0) >> bit & 1; }

static QfStatus read_subscripts(QfLowering *l, Subscript *out_items, int *out_count) {
  QfIndices begin, end, step;
  QF_TRY(qf_read_indices(l, 1, QF_ANY_RANK, &begin));
  QF_TRY(qf_read_indices(l, 2, begin.count, &end));
  QF_TRY(qf_read_indices(l, 3, begin.count, &step));
  for (int i = 0; i < begin.count; i++) {
    if (!step.items[i]) return qf_error("a stride is zero");
    out_items[i] = (Subscript){
        .begin = begin.items[i],
        .end = end.items[i],
        .step = step.items[i],
        .from_start = mask_has(l, "begin_mask", i),
        .to_end = mask_has(l, "end_mask", i),
        .end_is_length = qf_read_flag(l, "offset"),
        .is_index = mask_has(l, "shrink_axis_mask", i),
        .is_new_axis = mask_has(l, "new_axis_mask", i),
        .is_ellipsis = mask_has(l, "ellipsis_mask", i),
    };
  }
  *out_count = begin.count;
  return QF_OK;
}

// Counts a negative position from the end, and keeps it within one step of the axis.
static int64_t resolve(int64_t position, int64_t length, bool backwards) {
  return QF_MAX(QF_MIN(position < 0 ? position + length : position, length - backwards), -(int64_t)backwards);
}

static QfStatus add_result_axis(Selection *selection, QfExtent extent) {
  if (selection->shape.rank == QF_MAX_LOWERED_RANK)
    return qf_error("the result has a rank above %d", QF_MAX_LOWERED_RANK);
  qf_extents_add(&selection->shape, extent);
  return QF_OK;
}

// Applies a subscript to the next axis of `source`.
static QfStatus select_axis(Selection *selection, const QfExtents *source, Subscript item) {
  QfSlice *slice = &selection->slice;
  int axis = slice->shape.rank;
  if (axis == source->rank) return qf_error("it has more subscripts than the tensor has axes");
  bool backwards = item.step < 0;
  if (backwards && item.is_index) return qf_error("it drops axis %d, whose stride is negative", axis);
  QfExtent extent = source->axes[axis];
  slice->strides[axis] = item.is_index ? 1 : item.step;
  selection->runs_backwards |= backwards;
  if (qf_extent_is_fixed(extent)) {
    int64_t length = extent.count, stride = llabs(slice->strides[axis]);
    int64_t first = resolve(item.from_start ? (backwards ? -1 : 0) : item.begin, length, backwards);
    int64_t end = item.is_index ? first + 1 : item.end + (item.end_is_length ? first : 0);
    end = item.to_end && !item.is_index ? (backwards ? -1 : length) : resolve(end, length, backwards);
    extent.count = ((backwards ? first - end : end - first) + stride - 1) / stride;
    slice->offsets[axis] = first;
  } else if (item.is_index || item.step != 1 || !item.to_end || (item.begin && !item.from_start)) {
    return qf_error("it takes part of the dynamic axis %d", axis);
  }
  qf_extents_add(&slice->shape, extent);
  return item.is_index ? QF_OK : add_result_axis(selection, extent);
}

static QfStatus select_whole_axes(Selection *selection, const QfExtents *source, int until) {
  while (selection->slice.shape.rank < until)
    QF_TRY(select_axis(selection, source, (Subscript){.step = 1, .to_end = true}));
  return QF_OK;
}

QfStatus qf_lower_strided_slice(QfLowering *l) {
  QfOperand x;
  Subscript items[2 * QF_MAX_LOWERED_RANK];
  int count = 0;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(read_subscripts(l, items, &count));
  Selection selection = {0};
  for (int i = 0; i < count; i++) {
    if (items[i].is_ellipsis) {
      int until = x.shape.rank;
      for (int later = i + 1; later < count; later++) until -= !items[later].is_new_axis;
      QF_TRY(select_whole_axes(&selection, &x.shape, until));
    } else {
      QF_TRY(items[i].is_new_axis ? add_result_axis(&selection, qf_fixed_extent(1))
                                  : select_axis(&selection, &x.shape, items[i]));
    }
  }
  QF_TRY(select_whole_axes(&selection, &x.shape, x.shape.rank));
  QF_TRY(qf_check_extents(&selection.slice.shape));
  MlirValue part = (selection.runs_backwards ? qf_gather_slice : qf_extract_slice)(l->b, x.value, &selection.slice);
  l->result = qf_reshape(l->b, part, &selection.shape);
  return QF_OK;
}
