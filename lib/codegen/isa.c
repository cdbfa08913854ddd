// The instruction sets, a row each.
#include "codegen/isa.h"

#include <stddef.h>

static const QfDot pmaddwd = {
    .group = 2,
    .intrinsics = {"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx512.pmaddw.d.512"},
};
static const QfDot vpdpbusd = {
    .group = 4,
    .first_is_unsigned = true,
    .accumulates = true,
    .intrinsics = {"llvm.x86.avx512.vpdpbusd.128", "llvm.x86.avx512.vpdpbusd.256", "llvm.x86.avx512.vpdpbusd.512"},
};
static const QfDot sdot = {.group = 4, .accumulates = true, .intrinsics = {"llvm.aarch64.neon.sdot.v4i32.v16i8"}};

static const QfByteShuffle pshufb_256 = {16, 1, 1, "llvm.x86.avx2.pshuf.b"};
static const QfByteShuffle pshufb_512 = {16, 1, 1, "llvm.x86.avx512.pshuf.b.512"};
static const QfByteShuffle vpermi2b = {128, 2, 1, "llvm.x86.avx512.vpermi2var.qi.512"};
static const QfByteShuffle tbl = {64, 4, 4, "llvm.aarch64.neon.tbl4.v16i8"};

#define AVX512 "+avx512bw,+avx512dq,+avx512vl"

const QfIsa qf_isas[] = {
    // Of a Cortex-M's 13 registers, 3 go to pointers and the loop's end.
    [QF_ISA_SCALAR] = {.architecture = NULL, .features = "", .register_bits = 32, .registers = 10, .lanes = 1},
    [QF_ISA_SSE2] = {.architecture = "x86_64",
                     .features = "+sse2",
                     .register_bits = 128,
                     .registers = 16,
                     .lanes = 8,
                     .multiplies_even_lanes = true,
                     .byte_dot = NULL,
                     .pair_dot = &pmaddwd},
    [QF_ISA_AVX2] = {"x86_64", "+avx2", 256, 16, 16, true, NULL, &pmaddwd, &pshufb_256},
    [QF_ISA_AVX_VNNI] = {"x86_64", "+avxvnni", 256, 16, 16, true, &vpdpbusd, &pmaddwd, &pshufb_256},
    [QF_ISA_AVX512] = {"x86_64", AVX512, 512, 32, 16, true, NULL, &pmaddwd, &pshufb_512},
    [QF_ISA_AVX512_VNNI] = {"x86_64", AVX512 ",+avx512vnni", 512, 32, 16, true, &vpdpbusd, &pmaddwd, &pshufb_512},
    [QF_ISA_AVX512_VBMI] = {"x86_64", AVX512 ",+avx512vnni,+avx512vbmi", 512, 32, 16, true, &vpdpbusd, &pmaddwd,
                            &vpermi2b},
    [QF_ISA_NEON] = {"aarch64", "+neon", 128, 32, 16, false, NULL, NULL, &tbl},
    [QF_ISA_NEON_DOT] = {"aarch64", "+neon,+dotprod", 128, 32, 16, false, &sdot, NULL, &tbl},
};

const char *const qf_isa_names[] = {
    "scalar", "sse2", "avx2", "avx-vnni", "avx512", "avx512-vnni", "avx512-vbmi", "neon", "neon-dot", NULL,
};
