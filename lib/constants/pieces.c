// Spreads work on many constants over the threads, in pieces small enough to keep resident memory low.
#include "constants/pieces.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "constants/derived.h"

enum {
  PIECE_ELEMENTS = 1 << 19,
  FAULT_AROUND = 1 << 16,  // On a page fault, Linux also maps the neighbours within an aligned span of this size.
  PIECES_PER_REPORT = 256,
};

typedef struct {
  void *data;
  size_t size;
} Scratch;

typedef struct QfPieceBuffers {
  Scratch floats, scratch;
} Buffers;

typedef struct {
  const QfPieceLoop *loop;
  const QfMappedFile *file;
  const QfConstantPiece *pieces;
  Buffers *buffers;  // One for each thread.
} Work;

static void *reserve(Scratch *buffer, size_t size) {
  if (size > buffer->size) *buffer = (Scratch){qf_realloc(buffer->data, size, 1), size};
  return buffer->data;
}

void *qf_piece_scratch(const QfConstantPiece *piece, size_t size) { return reserve(&piece->buffers->scratch, size); }

const float *qf_piece_floats(const QfConstantPiece *piece) {
  const QfConstant *constant = piece->constant;
  if (qf_is_derived(constant)) {
    float *derived = reserve(&piece->buffers->floats, piece->count * sizeof(float));
    qf_derived_read(constant, piece->first, piece->count, derived);
    return derived;
  }
  bool is_f32_array = constant->type.kind == QF_ELEMENT_FLOAT && constant->type.bits == 32 && !constant->splat;
  const void *stored = is_f32_array ? constant->data + piece->first * sizeof(float) : NULL;
  if (stored && (uintptr_t)stored % _Alignof(float) == 0) return stored;
  float *floats = reserve(&piece->buffers->floats, piece->count * sizeof(float));
  if (stored) return memcpy(floats, stored, piece->count * sizeof(float));
  for (size_t i = 0; i < piece->count; i++) floats[i] = (float)qf_constant_float(constant, (int64_t)(piece->first + i));
  return floats;
}

QfStatus qf_check_expandable(const QfConstant *constant) {
  if (!constant->splat || constant->type.count <= QF_MAX_EXPANDED) return QF_OK;
  return qf_error("a splat of %" PRId64 " elements is too large to expand", constant->type.count);
}

// Transposing and spreading depend on a shape.
static bool same_derivation(const QfConstant *a, const QfConstant *b) {
  const QfDerivation *x = &a->derivation, *y = &b->derivation;
  if (x->bits != y->bits || x->factors.ptr != y->factors.ptr) return false;
  if (x->permutation.ptr != y->permutation.ptr || x->sparsity.ptr != y->sparsity.ptr) return false;
  return !x->permutation.ptr || mlirTypeEqual(mlirAttributeGetType(x->stored), mlirAttributeGetType(y->stored));
}

bool qf_same_elements(const QfConstant *a, const QfConstant *b) {
  return same_derivation(a, b) && a->data == b->data && a->splat == b->splat && a->packed == b->packed &&
         a->type.count == b->type.count && a->type.kind == b->type.kind && a->type.bits == b->type.bits;
}

size_t qf_inner_size(const QfTensorType *type, int axis) {
  size_t size = 1;
  for (int i = axis + 1; i < type->rank; i++) size *= (size_t)type->shape[i];
  return size;
}

// Releases whole fault-around spans, or the margins that each piece maps beyond itself would add up.
static void release(const QfMappedFile *file, const QfConstantPiece *piece) {
  if (!file || piece->constant->splat) return;
  const QfDerivation *from = &piece->constant->derivation;
  unsigned bits = (unsigned)(from->bits ? from->bits : piece->constant->type.bits);
  uintptr_t base = (uintptr_t)file->bytes.data, limit = base + file->bytes.size;
  uintptr_t begin = (uintptr_t)piece->constant->data + piece->first * bits / 8, end = begin + piece->count * bits / 8;
  if (from->sparsity.ptr || from->permutation.ptr) {  // Any piece may read any page, so the last releases them all.
    if (piece->first + piece->count < (size_t)piece->constant->type.count) return;
    begin = (uintptr_t)piece->constant->data, end = begin + from->size;
  }
  // A small constant shares its span with the next ones, which would fault again: the last in the span releases it.
  if (begin < base || end > limit || begin / FAULT_AROUND == end / FAULT_AROUND) return;
  begin = QF_MAX(base, begin / FAULT_AROUND * FAULT_AROUND);
  end = QF_MIN(limit, (end / FAULT_AROUND + 1) * FAULT_AROUND);
  qf_mapped_file_release(file, file->bytes.data + (begin - base), end - begin);
}

static QfStatus visit_piece(void *context, size_t item, size_t thread) {
  const Work *work = context;
  QfConstantPiece piece = work->pieces[item];
  piece.buffers = &work->buffers[thread];
  QF_TRY(work->loop->visit(work->loop->context, &piece));
  release(work->file, &piece);
  return QF_OK;
}

// Only counts them if `out_pieces` is NULL.
static size_t cut_pieces(const QfPieceLoop *loop, QfConstantPiece *out_pieces) {
  size_t total = 0;
  for (size_t i = 0; i < loop->count; i++) {
    const QfConstant *constant = loop->sources[i].constant;
    if (!constant || constant->type.count == 0) continue;
    size_t granule = loop->sources[i].granule, count = (size_t)constant->type.count;
    size_t step = QF_MAX(PIECE_ELEMENTS / granule, 1) * granule;
    for (size_t first = 0; first < count; first += step, total++)
      if (out_pieces) out_pieces[total] = (QfConstantPiece){i, first, QF_MIN(step, count - first), constant, NULL};
  }
  return total;
}

// In rounds, because only the calling thread may report progress.
static QfStatus visit_pieces(const QfJob *job, Work work, size_t count) {
  const QfConsole *console = work.loop->label ? job->console : NULL;
  for (size_t done = 0; done < count;) {
    size_t round = QF_MIN(count - done, PIECES_PER_REPORT);
    QF_TRY(qf_parallel_for(job->threads, round, visit_piece, &work));
    work.pieces += round;
    done += round;
    QF_TRY(qf_progress(console, work.loop->label, (int64_t)done, (int64_t)count));
  }
  return QF_OK;
}

QfStatus qf_for_each_piece(const QfJob *job, const QfPieceLoop *loop) {
  for (size_t i = 0; i < loop->count; i++)
    if (loop->sources[i].constant) QF_TRY(qf_check_expandable(loop->sources[i].constant));
  size_t count = cut_pieces(loop, NULL), threads = qf_threads_count(job->threads);
  QfConstantPiece *pieces = qf_alloc(count, sizeof *pieces);
  Buffers *buffers = qf_alloc(threads, sizeof *buffers);
  cut_pieces(loop, pieces);
  QfStatus status = visit_pieces(job, (Work){loop, job->source, pieces, buffers}, count);
  for (size_t i = 0; i < threads; i++) {
    free(buffers[i].floats.data);
    free(buffers[i].scratch.data);
  }
  free(buffers);
  free(pieces);
  return status;
}
