// What a program needs for each of LiteRT Micro's kernels: the call that registers it, and memory.
#ifndef QF_BOARD_MICRO_KERNELS_H
#define QF_BOARD_MICRO_KERNELS_H

#include "tflite/model.h"

// The method of MicroMutableOpResolver, such as "AddConv2D"; NULL for a custom op that Micro does not have.
const char *qf_micro_registration(QfArena *arena, QfFbTable code);

enum { QF_MICRO_MAX_SCRATCH = 4 };

// In bytes, with the reference kernels on a 64-bit machine.
typedef struct {
  uint64_t kept;                           // For as long as the interpreter lives.
  uint64_t scratch[QF_MICRO_MAX_SCRATCH];  // While the op runs.
  bool is_partial;                         // A custom op may need more.
} QfKernelMemory;

QfKernelMemory qf_micro_kernel_memory(const QfModel *model, QfFbTable subgraph, QfFbTable op);
// Rounded up to the arena's alignment. 0 for an absent table.
uint64_t qf_micro_tensor_bytes(QfFbTable tensor);
// 0 if it is not quantized.
size_t qf_scale_count(QfFbTable tensor);

#endif
