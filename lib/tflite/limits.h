// The limits on a model, which keep a small file from costing much time or memory. docs/limits.md states them.
#ifndef QF_TFLITE_LIMITS_H
#define QF_TFLITE_LIMITS_H

#include <stdint.h>

enum {
  QF_MAX_SUBGRAPHS = 100000,
  QF_MAX_OPERATORS = 2000000,  // In all subgraphs together, as is the next.
  QF_MAX_TENSORS = 4000000,
  QF_MAX_INTERFACE = 20000,  // Inputs, or outputs, of one subgraph.
  QF_MAX_NAMES = 100000,     // Signatures with their inputs and outputs; operator codes; metadata entries.
  QF_MAX_CALL_DEPTH = 64,
  QF_MAX_UNFOLDING = 8,         // Bytes that the tables reach, for each byte of the file.
  QF_MAX_CONSTANT_REUSE = 256,  // Bytes of all constant tensors, for each byte of the file.
  QF_MAX_REPETITION = 64,       // Scales and name bytes that all the ops' operands and results repeat, likewise.
  QF_MAX_BRACKET_DEPTH = 256,   // In MLIR text.
  QF_MAX_SECTIONS = 1024,       // Of a bundle.
};

#define QF_MAX_TENSOR_ELEMENTS (INT64_C(1) << 48)
// What splat constants may expand to, in all; and what shared constants may add up to in any file.
#define QF_MAX_EXPANSION (UINT64_C(1) << 30)

static inline uint64_t qf_unfolding_limit(uint64_t file_size) { return QF_MAX_UNFOLDING * file_size + (1 << 16); }

#endif
