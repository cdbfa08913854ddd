// Reads the levels of a sparse tensor, and walks its stored values.
#include "constants/sparse.h"

static QfIndexList list_of(MlirAttribute items) {
  if (items.ptr && mlirAttributeIsAString(items)) {
    MlirStringRef bytes = mlirStringAttrGetValue(items);
    return (QfIndexList){items, (const uint8_t *)bytes.data, (int64_t)bytes.length, 1};
  }
  // Import keeps 16-bit indices as 64-bit ones.
  int width = !items.ptr ? 0 : mlirAttributeIsADenseI32Array(items) ? 4 : mlirAttributeIsADenseI64Array(items) ? 2 : 0;
  return (QfIndexList){items, NULL, width ? mlirDenseArrayGetNumElements(items) : 0, width};
}

// -1 beyond the list.
static int64_t item_of(const QfIndexList *list, int64_t at) {
  if (at < 0 || at >= list->count) return -1;
  if (list->width == 1) return list->bytes[at];
  return list->width == 4 ? mlirDenseI32ArrayGetElement(list->items, at) : mlirDenseI64ArrayGetElement(list->items, at);
}

static QfSparseLevel level_of(MlirAttribute metadata, int64_t size, int64_t stride) {
  return (QfSparseLevel){.size = size,
                         .stride = stride,
                         .is_sparse = qf_as_int(qf_entry(metadata, "format"), 0) != 0,
                         .segments = list_of(qf_entry(qf_entry(metadata, "array_segments"), "values")),
                         .indices = list_of(qf_entry(qf_entry(metadata, "array_indices"), "values"))};
}

static int64_t dense_size(MlirAttribute metadata) { return qf_as_int(qf_entry(metadata, "dense_size"), 0); }

bool qf_sparse_layout(MlirAttribute sparsity, const QfTensorType *type, QfSparseLayout *out_layout) {
  QfIndexList order = list_of(qf_entry(sparsity, "traversal_order")),
              blocked = list_of(qf_entry(sparsity, "block_map"));
  MlirAttribute metadata = qf_entry(sparsity, "dim_metadata");
  int rank = type->rank;
  if (rank < 1 || type->count < 1 || blocked.count > rank) return false;
  if (order.count != rank + blocked.count || qf_item_count(metadata) != order.count) return false;
  out_layout->count = (int)order.count;

  int64_t sizes[QF_MAX_TENSOR_RANK], strides[QF_MAX_TENSOR_RANK], stride = 1;
  for (int axis = rank; axis-- > 0; stride *= sizes[axis]) sizes[axis] = type->shape[axis], strides[axis] = stride;
  for (int i = 0; i < blocked.count; i++) {
    int64_t axis = item_of(&blocked, i), block = dense_size(qf_item(metadata, rank + i));
    if (item_of(&order, rank + i) != rank + i || axis <= item_of(&blocked, i - 1) || axis >= rank) return false;
    if (block < 1 || sizes[axis] % block) return false;
    out_layout->levels[rank + i] = level_of(qf_item(metadata, rank + i), block, strides[axis]);
    sizes[axis] /= block;
    strides[axis] *= block;
  }
  unsigned seen = 0;
  for (int i = 0; i < rank; i++) {
    int64_t axis = item_of(&order, i);
    if (axis < 0 || axis >= rank || seen >> axis & 1) return false;
    seen |= 1U << axis;
    out_layout->levels[i] = level_of(qf_item(metadata, i), sizes[axis], strides[axis]);
    if (!out_layout->levels[i].is_sparse && dense_size(qf_item(metadata, i)) != sizes[axis]) return false;
  }
  int64_t reach = 0;
  for (int i = out_layout->count; i-- > 0;) {
    QfSparseLevel *level = &out_layout->levels[i];
    level->reach = reach;
    reach += (level->size - 1) * level->stride;
  }
  return true;
}

static bool is_in_order(const QfSparseLevel *level, int64_t parents) {
  if (level->segments.count != parents + 1 || item_of(&level->segments, 0) != 0) return false;
  for (int64_t parent = 0, at = 0; parent < parents; parent++) {
    int64_t end = item_of(&level->segments, parent + 1), previous = -1;
    if (end < at) return false;
    for (; at < end; at++) {
      int64_t index = item_of(&level->indices, at);
      if (index <= previous || index >= level->size) return false;
      previous = index;
    }
  }
  return true;
}

int64_t qf_sparse_count(const QfSparseLayout *layout) {
  int64_t count = 1;
  for (const QfSparseLevel *level = layout->levels; level < layout->levels + layout->count; level++) {
    if (level->is_sparse && !is_in_order(level, count)) return -1;
    count = level->is_sparse ? item_of(&level->segments, count) : count * level->size;
  }
  return count;
}

size_t qf_sparse_index_bytes(const QfSparseLayout *layout) {
  int64_t bytes = 0;
  for (const QfSparseLevel *level = layout->levels; level < layout->levels + layout->count; level++)
    bytes += level->segments.count * level->segments.width + level->indices.count * level->indices.width;
  return (size_t)bytes;
}

static void walk_level(const QfSparseLayout *layout, const QfSparseWalk *walk, int depth, int64_t parent,
                       int64_t element) {
  if (depth == layout->count) {
    walk->visit(walk->context, (size_t)parent, (size_t)element);
    return;
  }
  const QfSparseLevel *level = &layout->levels[depth];
  int64_t short_by = (int64_t)walk->first - element - level->reach;
  int64_t lowest = short_by > 0 ? (short_by + level->stride - 1) / level->stride : 0;
  int64_t highest = QF_MIN(((int64_t)walk->end - 1 - element) / level->stride, level->size - 1);
  if (!level->is_sparse) {
    for (int64_t index = lowest; index <= highest; index++)
      walk_level(layout, walk, depth + 1, parent * level->size + index, element + index * level->stride);
    return;
  }
  int64_t begin = item_of(&level->segments, parent), end = item_of(&level->segments, parent + 1);
  if (begin < 0 || end > level->indices.count || end - begin > level->size) return;
  for (int64_t at = begin; at < end; at++) {
    int64_t index = item_of(&level->indices, at);
    if (index > highest) break;
    if (index >= lowest) walk_level(layout, walk, depth + 1, at, element + index * level->stride);
  }
}

void qf_sparse_walk(const QfSparseLayout *layout, const QfSparseWalk *walk) {
  if (walk->first < walk->end) walk_level(layout, walk, 0, 0, 0);
}
