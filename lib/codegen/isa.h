// What code generation needs to know of each instruction set.
#ifndef QF_CODEGEN_ISA_H
#define QF_CODEGEN_ISA_H

#include <stdbool.h>

typedef enum {
  QF_ISA_SCALAR,
  QF_ISA_SSE2,
  QF_ISA_AVX2,
  QF_ISA_AVX_VNNI,
  QF_ISA_AVX512,
  QF_ISA_AVX512_VNNI,
  QF_ISA_AVX512_VBMI,
  QF_ISA_NEON,
  QF_ISA_NEON_DOT,
  QF_ISA_COUNT
} QfIsaId;

// An instruction that multiplies the integers in each 32-bit lane of two vectors, and sums them. The second is signed.
typedef struct {
  int group;  // Products in a lane: 4 of bytes or 2 of 16-bit integers.
  bool first_is_unsigned;
  bool accumulates;           // It takes the sum so far as well.
  const char *intrinsics[3];  // For 128, 256 and 512 bits.
} QfDot;

// An instruction that looks up each byte of a vector in a table held in registers.
typedef struct {
  int entries;
  int registers;       // That hold the table. If it fills less than one, it is repeated.
  int index_position;  // Among the operands.
  const char *intrinsic;
} QfByteShuffle;

typedef struct {
  const char *architecture;  // The first part of a triple; NULL for any.
  const char *features;      // As LLVM names them.
  int register_bits, registers;
  int lanes;  // Worked on together. They may span registers, which makes narrowing them to bytes cheaper.
  bool multiplies_even_lanes;  // Its 32 x 32 to 64-bit product reads every other lane.
  const QfDot *byte_dot, *pair_dot;
  const QfByteShuffle *shuffle;
} QfIsa;

// Of two rows that fit a CPU, the later one is faster.
extern const QfIsa qf_isas[QF_ISA_COUNT];
// Ends with NULL.
extern const char *const qf_isa_names[QF_ISA_COUNT + 1];

static inline bool qf_isa_is_scalar(const QfIsa *isa) { return isa->lanes == 1; }

#endif
