// Lowers the ops that move blocks of pixels between axes, repeat a tensor, or mirror it.
#include <string.h>

#include "lowering/families.h"

static QfStatus read_static(QfLowering *l, int rank, QfOperand *out_operand) {
  QF_TRY(qf_read_like_result(l, 0, rank, out_operand));
  return qf_type_of(out_operand->value).count < 0 ? qf_error("operand 0 must have a static shape") : QF_OK;
}

static QfExtents extents(int rank, const int64_t *sizes) {
  QfExtents shape = {0};
  for (int i = 0; i < rank; i++) qf_extents_add(&shape, qf_fixed_extent(sizes[i]));
  return shape;
}

// Views an image as six axes, reorders those, and views the result as an image again.
static MlirValue shuffle(const QfBuilder *b, MlirValue image, const int64_t *split, const int64_t *order,
                         const int64_t *joined) {
  QfExtents six = extents(6, split), four = extents(4, joined);
  return qf_reshape(b, qf_transpose(b, qf_reshape(b, image, &six), order), &four);
}

static QfStatus lower_blocks(QfLowering *l, bool to_space) {
  QfOperand x;
  int64_t block;
  QF_TRY(read_static(l, 4, &x));
  QF_TRY(qf_read_int(l, "block_size", 1, &block));
  int64_t n = x.shape.axes[0].count, h = x.shape.axes[1].count, w = x.shape.axes[2].count, c = x.shape.axes[3].count;
  if (to_space ? c % (block * block) : h % block || w % block) return qf_error("the blocks do not fit the image");
  const int64_t order[] = {0, 1, 3, 2, 4, 5}, area = block * block;
  if (to_space)
    l->result = shuffle(l->b, x.value, (int64_t[]){n, h, w, block, block, c / area}, order,
                        (int64_t[]){n, h * block, w * block, c / area});
  else
    l->result = shuffle(l->b, x.value, (int64_t[]){n, h / block, block, w / block, block, c}, order,
                        (int64_t[]){n, h / block, w / block, c * area});
  return QF_OK;
}

QfStatus qf_lower_depth_to_space(QfLowering *l) { return lower_blocks(l, true); }

QfStatus qf_lower_space_to_depth(QfLowering *l) { return lower_blocks(l, false); }

// An image, its block's height and width, and the rows and columns to pad or crop. A sequence is an image one wide.
typedef struct {
  QfOperand image;
  bool is_sequence;
  int64_t block[2], before[4], after[4];
} Batching;

static QfStatus read_batching(QfLowering *l, Batching *batching) {
  QfIndices block, margins;
  *batching = (Batching){.block = {1, 1}};
  QF_TRY(read_static(l, QF_ANY_RANK, &batching->image));
  int axes = batching->image.shape.rank - 2;
  if (axes != 1 && axes != 2) return qf_error("operand 0 must have rank 3 or 4");
  QF_TRY(qf_read_indices(l, 1, axes, &block));
  QF_TRY(qf_read_indices(l, 2, 2 * axes, &margins));
  for (int i = 0; i < axes; i++) {
    batching->block[i] = block.items[i];
    batching->before[1 + i] = margins.items[2 * i];
    batching->after[1 + i] = margins.items[2 * i + 1];
    if (block.items[i] < 1 || margins.items[2 * i] < 0 || margins.items[2 * i + 1] < 0)
      return qf_error("a block is empty, or a margin negative");
  }
  batching->is_sequence = axes == 1;
  return batching->is_sequence ? qf_insert_axis(l, 2, &batching->image) : QF_OK;
}

static void finish_batching(QfLowering *l, const Batching *batching, MlirValue image) {
  QfExtents shape = qf_extents_of(l->b, image);
  if (batching->is_sequence) shape = (QfExtents){3, {shape.axes[0], shape.axes[1], shape.axes[3]}};
  l->result = qf_reshape(l->b, image, &shape);
}

QfStatus qf_lower_space_to_batch(QfLowering *l) {
  Batching batching;
  QF_TRY(read_batching(l, &batching));
  MlirValue zero = qf_number(l->b, l->format.storage, (double)l->format.zero_point);
  MlirValue padded = qf_pad(l->b, batching.image.value, batching.before, batching.after, zero);
  QfExtents shape = qf_extents_of(l->b, padded);
  QF_TRY(qf_check_extents(&shape));
  int64_t n = shape.axes[0].count, h = shape.axes[1].count, w = shape.axes[2].count, c = shape.axes[3].count;
  int64_t down = batching.block[0], across = batching.block[1];
  if (h % down || w % across) return qf_error("the blocks do not fit the image");
  finish_batching(l, &batching,
                  shuffle(l->b, padded, (int64_t[]){n, h / down, down, w / across, across, c},
                          (int64_t[]){2, 4, 0, 1, 3, 5}, (int64_t[]){n * down * across, h / down, w / across, c}));
  return QF_OK;
}

QfStatus qf_lower_batch_to_space(QfLowering *l) {
  Batching batching;
  QF_TRY(read_batching(l, &batching));
  const QfExtent *axes = batching.image.shape.axes;
  int64_t down = batching.block[0], across = batching.block[1], n = axes[0].count / (down * across);
  if (axes[0].count % (down * across)) return qf_error("the blocks do not fit the batch");
  int64_t h = axes[1].count, w = axes[2].count, c = axes[3].count, joined[] = {n, h * down, w * across, c};
  QfSlice kept = {.shape = extents(4, joined), .strides = {1, 1, 1, 1}};
  for (int i = 1; i < 3; i++) {
    kept.offsets[i] = batching.before[i];
    kept.shape.axes[i].count -= batching.before[i] + batching.after[i];
  }
  QF_TRY(qf_check_extents(&kept.shape));
  MlirValue whole =
      shuffle(l->b, batching.image.value, (int64_t[]){down, across, n, h, w, c}, (int64_t[]){2, 3, 0, 4, 1, 5}, joined);
  finish_batching(l, &batching, qf_extract_slice(l->b, whole, &kept));
  return QF_OK;
}

QfStatus qf_lower_broadcast_to(QfLowering *l) {
  QfOperand x;
  QfIndices sizes;
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, QF_ANY_RANK, &sizes));
  if (sizes.count > QF_MAX_LOWERED_RANK) return qf_error("the new shape has a rank above %d", QF_MAX_LOWERED_RANK);
  QfExtents target = extents(sizes.count, sizes.items), shape;
  QF_TRY(qf_check_extents(&target));
  QF_TRY(qf_broadcast_extents(&x.shape, &target, &shape));
  QfLoop loop = qf_loop_begin(l->b, &shape);
  l->result = qf_loop_end(&loop, qf_loop_read(&loop, x.value));
  return QF_OK;
}

// One axis at a time, as a broadcast along a new axis before it.
QfStatus qf_lower_tile(QfLowering *l) {
  QfOperand x;
  QfIndices repeats;
  QF_TRY(read_static(l, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, x.shape.rank, &repeats));
  for (int axis = 0; axis < repeats.count; axis++) {
    if (repeats.items[axis] == 1) continue;
    QfExtents shape = x.shape;
    shape.axes[axis].count *= repeats.items[axis];
    QF_TRY(qf_check_extents(&shape));
    QF_TRY(qf_insert_axis(l, axis, &x));
    x.shape.axes[axis].count = repeats.items[axis];
    QfLoop loop = qf_loop_begin(l->b, &x.shape);
    x.value = qf_reshape(l->b, qf_loop_end(&loop, qf_loop_read(&loop, x.value)), &shape);
    x.shape = shape;
  }
  l->result = x.value;
  return QF_OK;
}

// `count` elements along an axis, backwards from `first`.
static MlirValue reversed(const QfBuilder *b, const QfOperand *x, int axis, int64_t first, int64_t count) {
  QfSlice slice = {.shape = x->shape};
  for (int i = 0; i < x->shape.rank; i++) slice.strides[i] = i == axis ? -1 : 1;
  slice.offsets[axis] = first;
  slice.shape.axes[axis].count = count;
  return qf_gather_slice(b, x->value, &slice);
}

QfStatus qf_lower_reverse(QfLowering *l) {
  QfOperand x;
  QfIndices axes;
  QF_TRY(read_static(l, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, QF_ANY_RANK, &axes));
  for (int i = 0, axis; i < axes.count; i++) {
    QF_TRY(qf_resolve_axis(axes.items[i], x.shape.rank, &axis));
    x.value = reversed(l->b, &x, axis, x.shape.axes[axis].count - 1, x.shape.axes[axis].count);
  }
  l->result = x.value;
  return QF_OK;
}

QfStatus qf_lower_mirror_pad(QfLowering *l) {
  QfOperand x;
  QfIndices widths;
  QF_TRY(read_static(l, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, 2 * x.shape.rank, &widths));
  const char *mode = qf_read_text(l, "mode");
  int skipped = strstr(mode, "REFLECT") != NULL;  // That mode does not repeat the edge.
  if (!skipped && !strstr(mode, "SYMMETRIC")) return qf_error("'mode' must be REFLECT or SYMMETRIC");
  for (int axis = 0; axis < x.shape.rank; axis++) {
    int64_t before = widths.items[2 * axis], after = widths.items[2 * axis + 1], length = x.shape.axes[axis].count;
    if (QF_MIN(before, after) < 0 || QF_MAX(before, after) > length - skipped)
      return qf_error("a padding is negative, or wider than the tensor");
    MlirValue parts[3];
    int count = 0;
    if (before) parts[count++] = reversed(l->b, &x, axis, before - 1 + skipped, before);
    parts[count++] = x.value;
    if (after) parts[count++] = reversed(l->b, &x, axis, length - 1 - skipped, after);
    x.shape.axes[axis].count += before + after;
    QF_TRY(qf_check_extents(&x.shape));
    if (count > 1) x.value = qf_concatenate(l->b, parts, count, axis, &x.shape);
  }
  l->result = x.value;
  return QF_OK;
}
