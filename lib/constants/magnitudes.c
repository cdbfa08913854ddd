// Finds the largest magnitude in each channel of many float constants.
#include <pthread.h>
#include <string.h>

#include "constants/deferred.h"
#include "constants/pieces.h"
#include "numerics/magnitudes.h"

typedef struct {
  QfRangeScan *scans;
  size_t *inners;        // For each scan, the elements between one channel and the next.
  pthread_mutex_t lock;  // Guards the magnitudes that several pieces share.
} Scanner;

// Whether each channel is one run of elements, and so lies in one piece.
static bool has_whole_channels(const QfRangeScan *scan, size_t inner) {
  return scan->channels > 1 && scan->channels * inner == (size_t)scan->constant.type.count;
}

static QfStatus scan_piece(void *context, const QfConstantPiece *piece) {
  Scanner *scanner = context;
  const QfRangeScan *scan = &scanner->scans[piece->source];
  size_t inner = scanner->inners[piece->source], channels = scan->channels;
  const float *values = qf_piece_floats(piece);
  if (has_whole_channels(scan, inner)) {
    qf_raise_magnitudes(values, piece->first, piece->count, channels, inner, scan->magnitudes);
    return QF_OK;
  }
  float *own = memset(qf_piece_scratch(piece, channels * sizeof(float)), 0, channels * sizeof(float));
  qf_raise_magnitudes(values, piece->first, piece->count, channels, inner, own);
  pthread_mutex_lock(&scanner->lock);
  qf_raise_magnitudes(own, 0, channels, channels, 1, scan->magnitudes);
  pthread_mutex_unlock(&scanner->lock);
  return QF_OK;
}

static QfStatus measure_axis(QfRangeScan *scan, size_t *out_inner) {
  const QfTensorType *type = &scan->constant.type;
  QF_TRY(qf_check_expandable(&scan->constant));
  if (scan->axis >= type->rank) return qf_error("a tensor of rank %d has no axis %d", type->rank, scan->axis);
  scan->channels = scan->axis < 0 ? 1 : (size_t)type->shape[scan->axis];
  if (type->count == 0 && scan->channels > 1 << 24) return qf_error("an empty tensor has %zu channels", scan->channels);
  *out_inner = qf_inner_size(type, scan->axis);
  return QF_OK;
}

static bool same_scan(const Scanner *scanner, const QfRangeScan *a, const QfRangeScan *b) {
  return qf_same_elements(&a->constant, &b->constant) && a->channels == b->channels &&
         scanner->inners[a - scanner->scans] == scanner->inners[b - scanner->scans];
}

QfStatus qf_scan_ranges(const QfJob *job, QfArena *arena, QfRangeScan *scans, size_t count) {
  Scanner scanner = {scans, QF_NEW(arena, size_t, count), PTHREAD_MUTEX_INITIALIZER};
  QfPieceSource *sources = QF_NEW(arena, QfPieceSource, count);
  QfMap by_address = {0};
  for (size_t i = 0; i < count; i++) {
    QfRangeScan *scan = &scans[i];
    QF_TRY(measure_axis(scan, &scanner.inners[i]));
    const QfRangeScan *earlier = qf_map_get(&by_address, (uintptr_t)scan->constant.data);
    if (earlier && same_scan(&scanner, earlier, scan)) {
      scan->magnitudes = earlier->magnitudes;
      continue;
    }
    qf_map_put(arena, &by_address, (uintptr_t)scan->constant.data, scan);
    scan->magnitudes = QF_NEW(arena, float, scan->channels);
    sources[i] = (QfPieceSource){&scan->constant, has_whole_channels(scan, scanner.inners[i]) ? scanner.inners[i] : 1};
  }
  QF_TRY(qf_for_each_piece(job, &(QfPieceLoop){"Reading weights", sources, count, scan_piece, &scanner}));
  for (size_t i = 0; i < count; i++) scans[i].largest = qf_magnitude(scans[i].magnitudes, scans[i].channels);
  return QF_OK;
}
