// The memory that LiteRT Micro needs to run a model.
#ifndef QF_BOARD_MICRO_ARENA_H
#define QF_BOARD_MICRO_ARENA_H

#include "tflite/model.h"

typedef struct {
  uint64_t bytes;
  bool is_partial;  // It leaves out the state of some custom ops.
} QfMicroArena;

// For the reference kernels with 64-bit pointers. It errs a little on the large side.
QfMicroArena qf_micro_arena(const QfModel *model);

#endif
