// Finds the parts of an output that differ widely in size, such as boxes in pixels beside probabilities.
#include "score/parts.h"

#include <math.h>
#include <stdlib.h>

#include "ir/attributes.h"
#include "ir/types.h"
#include "ops/table.h"
#include "ops/views.h"
#include "support/map.h"

// As a ratio of powers. A part of an eighth of the size loses 18 dB to a shared scale, and the whole hides that.
#define WIDELY 64.0
// Without a concatenation to show them, parts are looked for on short axes only, and must each have this share of one.
// A few silent channels among many are no part.
#define MIN_SHARE 0.125
enum { MAX_FIELDS = 1024, MAX_JOINED_SIZE = 1 << 20, MAX_DIVISIONS = 6 };

// For each bin. The last counts the values that cannot be probabilities.
enum { SIGNAL, NOISE, BEYOND_UNIT, TERMS };

static bool has_join(const QfDivisions *divisions, int axis) {
  QF_EACH (division, divisions) {
    if (division->axis == axis) return true;
  }
  return false;
}

// Reshapes and transposes may follow the op, so its axis is found in the output by its size.
static void add_join(QfArena *arena, MlirOperation op, const QfTensorType *output, QfDivisions *divisions) {
  QfTensorType joined = qf_type_of(qf_result(op, 0));
  int64_t along = qf_as_int(qf_attr(op, "axis"), joined.rank);
  if (along < 0) along += joined.rank;
  if (along < 0 || along >= joined.rank || joined.shape[along] < 2 || joined.shape[along] > MAX_JOINED_SIZE) return;
  size_t size = (size_t)joined.shape[along], bins = (size_t)mlirOperationGetNumOperands(op), filled = 0;
  int axis = along < output->rank && output->shape[along] == (int64_t)size ? (int)along : output->rank - 1;
  while (axis >= 0 && output->shape[axis] != (int64_t)size) axis--;
  if (axis < 0 || bins < 2 || has_join(divisions, axis)) return;
  uint32_t *bin_of = QF_NEW(arena, uint32_t, size);
  for (uint32_t bin = 0; bin < bins; bin++) {
    QfTensorType part = qf_type_of(qf_operand(op, bin));
    for (int64_t i = part.rank == joined.rank ? part.shape[along] : 1; i > 0 && filled < size; i--)
      bin_of[filled++] = bin;
  }
  if (filled == size) QF_PUSH(arena, divisions, (QfDivision){axis, size, bins, bin_of, true});
}

static void add_joins(QfArena *arena, MlirValue output, const QfTensorType *type, QfDivisions *divisions) {
  QfArena scratch = {0};
  QfValues values = {0};
  QfMap seen = {0};
  QF_PUSH(&scratch, &values, output);
  for (size_t i = 0; i < values.count && divisions->count < MAX_DIVISIONS; i++) {
    MlirOperation op = qf_producer(qf_look_through(values.items[i], QF_VIEW_CONVERSION));
    const QfOpRow *row = op.ptr && qf_map_add(&scratch, &seen, QF_KEY(op)) ? qf_op_row(op) : NULL;
    if (!row || !(row->traits & QF_COPIES) || row->traits & QF_LOOKS_UP) continue;
    intptr_t reals = 0, count = mlirOperationGetNumOperands(op);
    for (intptr_t at = 0; at < count; at++) {
      if (!qf_is_f32(qf_operand(op, at))) continue;
      QF_PUSH(&scratch, &values, qf_operand(op, at));
      reals++;
    }
    if (reals == count) add_join(arena, op, type, divisions);
  }
  qf_arena_free(&scratch);
}

static void add_fields(QfArena *arena, const QfTensorType *type, int axis, QfDivisions *divisions) {
  if (type->shape[axis] < 2 || type->shape[axis] > MAX_FIELDS) return;
  size_t size = (size_t)type->shape[axis];
  uint32_t *bin_of = QF_NEW(arena, uint32_t, size);
  for (uint32_t i = 0; i < size; i++) bin_of[i] = i;
  QF_PUSH(arena, divisions, (QfDivision){axis, size, size, bin_of, false});
}

// Fields lie along the last axis or the shortest. The others are rather space or time.
QfDivisions qf_find_divisions(QfArena *arena, MlirValue output) {
  QfDivisions divisions = {0};
  QfTensorType type = qf_type_of(output);
  if (type.rank < 1) return divisions;
  add_joins(arena, output, &type, &divisions);
  int last = type.rank - 1, shortest = last;
  for (int axis = last; axis-- > 0;) {
    if (type.shape[axis] > 1 && (type.shape[axis] < type.shape[shortest] || type.shape[shortest] < 2)) shortest = axis;
  }
  add_fields(arena, &type, last, &divisions);
  if (shortest != last) add_fields(arena, &type, shortest, &divisions);
  return divisions;
}

size_t qf_part_sum_count(const QfDivisions *divisions) {
  size_t count = 0;
  QF_EACH (division, divisions) count += TERMS * division->bins;
  return count;
}

static void add_to_bins(const QfDivision *division, const QfOutputPair *pair, double *sums) {
  const QfDims *dims = pair->dims;
  bool is_last = division->axis == dims->rank - 1;
  size_t rows_per_index = 1;
  for (int axis = division->axis + 1; axis < dims->rank - 1; axis++) rows_per_index *= (size_t)dims->sizes[axis];
  for (size_t row = 0; row < pair->rows; row++) {
    const float *expected = pair->values[0] + row * pair->classes, *actual = pair->values[1] + row * pair->classes;
    size_t index = qf_whole_row(pair, row) / rows_per_index % division->size;
    for (size_t i = 0; i < pair->classes; i++) {
      double want = expected[i], error = want - actual[i],
             *bin = sums + (size_t)TERMS * division->bin_of[is_last ? i : index];
      if (!isfinite(error)) continue;
      bin[SIGNAL] += want * want;
      bin[NOISE] += error * error;
      bin[BEYOND_UNIT] += want < 0 || want > 1;
    }
  }
}

void qf_part_sums_add(const QfDivisions *divisions, const QfOutputPair *pair, double *sums) {
  QF_EACH (division, divisions) {
    if (division->axis < pair->dims->rank && pair->dims->sizes[division->axis] == (int64_t)division->size)
      add_to_bins(division, pair, sums);
    sums += TERMS * division->bins;
  }
}

typedef struct {
  size_t first, last, count;
  double terms[TERMS];
} Bin;

static double power_of(const Bin *bin) { return bin->terms[SIGNAL] / (double)bin->count; }

static int compare_loudest_first(const void *a, const void *b) {
  const Bin *first = a, *second = b;
  if (power_of(first) != power_of(second)) return power_of(first) > power_of(second) ? -1 : 1;
  return (first->first > second->first) - (first->first < second->first);
}

static Bin merge_bins(const Bin *bins, size_t count) {
  Bin all = {.first = SIZE_MAX};
  for (const Bin *bin = bins; bin < bins + count; bin++) {
    all.first = QF_MIN(all.first, bin->first);
    all.last = QF_MAX(all.last, bin->last);
    all.count += bin->count;
    for (int term = 0; term < TERMS; term++) all.terms[term] += bin->terms[term];
  }
  return all;
}

// Leaves out the bins that hold only zeros, and gives the number of the others, loudest first.
static size_t read_bins(const QfDivision *division, const QfExactSums *sums, size_t offset, Bin *out_bins) {
  size_t count = 0;
  for (size_t first = 0, end = 0; first < division->size; first = end) {
    size_t number = division->bin_of[first];
    while (end < division->size && division->bin_of[end] == number) end++;
    Bin bin = {.first = first, .last = end - 1, .count = end - first};
    for (size_t term = 0; term < TERMS; term++) bin.terms[term] = qf_exact_sum(sums, offset + TERMS * number + term);
    if (bin.terms[SIGNAL] > 0) out_bins[count++] = bin;
  }
  qsort(out_bins, count, sizeof *out_bins, compare_loudest_first);
  return count;
}

// Whether a new part starts at `bins[at]`, where the current one started at `start`. Among probabilities, the small
// ones are only unlikely.
static bool starts_part(const QfDivision *division, const Bin *bins, size_t count, size_t start, size_t at) {
  if (division->is_joined) return power_of(&bins[0]) >= WIDELY * power_of(&bins[at]);
  return power_of(&bins[at - 1]) >= WIDELY * power_of(&bins[at]) &&
         (double)(count - at) >= MIN_SHARE * (double)division->size &&
         merge_bins(bins + start, count - start).terms[BEYOND_UNIT] > 0;
}

static QfOutputParts parts_of(QfArena *arena, const QfDivision *division, const QfExactSums *sums, size_t offset) {
  QfOutputParts parts = {0};
  Bin *bins = qf_alloc(division->bins, sizeof *bins);
  size_t count = read_bins(division, sums, offset, bins);
  for (size_t start = 0, at = 1; at <= count; at++) {
    if (at < count ? !starts_part(division, bins, count, start, at) : !start) continue;
    Bin part = merge_bins(bins + start, at - start);
    double sqnr = part.terms[NOISE] ? 10 * log10(part.terms[SIGNAL] / part.terms[NOISE]) : INFINITY;
    QF_PUSH(arena, &parts, (QfOutputPart){division->axis, part.first, part.last, part.count, sqnr});
    start = at;
  }
  free(bins);
  return parts;
}

QfOutputParts qf_find_parts(QfArena *arena, const QfDivisions *divisions, const QfExactSums *sums) {
  QfOutputParts worst = {0};
  size_t offset = 0;
  QF_EACH (division, divisions) {
    QfOutputParts parts = parts_of(arena, division, sums, offset);
    if (!worst.count || qf_worst_part_sqnr(&parts) < qf_worst_part_sqnr(&worst)) worst = parts;
    offset += TERMS * division->bins;
  }
  return worst;
}

double qf_worst_part_sqnr(const QfOutputParts *parts) {
  double worst = INFINITY;
  QF_EACH (part, parts) worst = fmin(worst, part->sqnr);
  return worst;
}
