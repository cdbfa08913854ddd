// Spreads work on many constants over the threads, in pieces small enough to keep resident memory low.
#ifndef QF_CONSTANTS_PIECES_H
#define QF_CONSTANTS_PIECES_H

#include "constants/constant.h"
#include "ir/pass.h"

typedef struct {
  const QfConstant *constant;  // NULL leaves the item out.
  size_t granule;              // Pieces start at multiples of this many elements.
} QfPieceSource;

typedef struct {
  size_t source;  // Its position in the loop's list.
  size_t first, count;
  const QfConstant *constant;
  struct QfPieceBuffers *buffers;
} QfConstantPiece;

typedef struct {
  const char *label;  // Of the progress; NULL shows none.
  const QfPieceSource *sources;
  size_t count;
  // Called on several threads at once. Afterwards, the piece's pages of the job's source are released.
  QfStatus (*visit)(void *context, const QfConstantPiece *piece);
  void *context;
} QfPieceLoop;

QfStatus qf_for_each_piece(const QfJob *job, const QfPieceLoop *loop);

// Both are valid during the visit. The elements as aligned float32; in place, if that is how they are stored.
const float *qf_piece_floats(const QfConstantPiece *piece);
// Memory with any contents.
void *qf_piece_scratch(const QfConstantPiece *piece, size_t size);

// Refuses a splat, which costs its author a few bytes, that would take minutes or all memory to spell out.
QfStatus qf_check_expandable(const QfConstant *constant);
// Whether two constants read the same memory in the same way, whatever their shapes.
bool qf_same_elements(const QfConstant *a, const QfConstant *b);
// The product of the sizes after `axis`, in a static shape.
size_t qf_inner_size(const QfTensorType *type, int axis);

#endif
