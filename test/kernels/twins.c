// Checks on seeded inputs that every vector kernel gives its scalar twin's bytes.
//
// A plain program, so that it can be built for another CPU without cmocka. TWIN names the one table to check;
// otherwise all that this CPU runs are checked.
#include <math.h>
#include <stdio.h>

#include "../unit/numerics/random.h"
#include "numerics/kernels.h"

enum { TRIALS = 1500, MOST = 520, SKIPPED = 77 };

// One trial's inputs. `values` starts at any float of its storage, since kernels may assume no more alignment.
typedef struct {
  float storage[MOST + 16], importance[MOST], *values;
  double scales[MOST];
  QfFloat16 block_scales[MOST];
  int8_t nibbles[MOST];
  size_t count, block_size;
  QfLevels levels;
  QfNumberFormat format;
  QfScaleCandidates candidates;
} Trial;

// Larger than any kernel's output, so that a write past its end shows as a difference.
typedef union {
  float floats[MOST + 16];
  QfFloat16 halves[MOST];
  int8_t levels[MOST];
  uint8_t bytes[(MOST + 16) * sizeof(float)];
} Output;

typedef enum { SMOOTH, NEAR_TIES, ANY_BITS, WITH_SPECIALS, KIND_COUNT } Kind;

static float value_of_kind(Random *random, Kind kind, double scale) {
  static const float specials[] = {0, -0.0f, INFINITY, -INFINITY, NAN, 65504, 65520, -1e9f, 0x1p-25f, 0x1p-149f};
  if (kind == ANY_BITS) return qf_float_from_bits((uint32_t)random_bits(random));
  if (kind == NEAR_TIES && random_below(random, 40) == 0) return random_near_tie(random, scale, 260);
  if (kind == WITH_SPECIALS && random_below(random, 60) == 0) {
    return specials[random_below(random, sizeof specials / sizeof *specials)];
  }
  return (float)(random_bell(random) * 60 * scale);
}

static void fill(Trial *trial, uint64_t seed) {
  static const QfLevels ranges[] = {{.min = -127, .max = 127}, {.min = -128, .max = 127}, {.min = -8, .max = 7}};
  static const size_t block_sizes[] = {2, 4, 16, 24, 32, 64, 128};
  Random random = {seed};
  Kind kind = (Kind)(seed % KIND_COUNT);
  trial->values = trial->storage + random_below(&random, 16);
  trial->count = random_below(&random, MOST + 1);
  trial->block_size = block_sizes[random_below(&random, sizeof block_sizes / sizeof *block_sizes)];
  trial->levels = ranges[random_below(&random, sizeof ranges / sizeof *ranges)];
  trial->levels.zero_point = random_below(&random, 2) ? 0 : (int64_t)random_below(&random, 256) - 128;
  int exponent = random_below(&random, 5) ? (int)random_below(&random, 40) - 30 : (int)random_below(&random, 270) - 150;
  trial->levels.scale = ldexp(1 + random_unit(&random), exponent);
  bool one_scale = random_below(&random, 2);
  for (size_t i = 0; i < MOST; i++) {
    trial->scales[i] = trial->levels.scale * (one_scale ? 1 : 1 + random_unit(&random));
    trial->values[i] = value_of_kind(&random, kind, trial->scales[i]);
    trial->importance[i] = (float)random_unit(&random);
    trial->block_scales[i] = qf_float16_from_float((float)(trial->scales[i] * 16));
    trial->nibbles[i] = (int8_t)((int)random_below(&random, 16) - 8);
  }
  int bits = 2 + (int)random_below(&random, 3);
  trial->format = (QfNumberFormat){.bits = bits, .min = -(1 << (bits - 1)), .max = (1 << (bits - 1)) - 1};
  trial->candidates.block_precision = random_below(&random, 2);
  for (size_t i = 0; i < QF_SCALE_CANDIDATES; i++) trial->candidates.factors[i] = (float)(0.3 + random_unit(&random));
}

static void magnitude(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  out->floats[0] = kernels->magnitude(trial->values, trial->count);
}

static void raise_magnitudes(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  memcpy(out->floats, trial->importance, sizeof trial->importance);
  kernels->raise_magnitudes(trial->values, trial->count, out->floats);
}

static void round_bytes(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  kernels->round_bytes(trial->values, trial->count, trial->levels, out->levels);
}

static void round_bytes_each(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  kernels->round_bytes_each(trial->values, trial->scales, trial->count, trial->levels, out->levels);
}

static void round_blocks(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  size_t blocks = trial->count / trial->block_size;
  kernels->round_blocks(&trial->format, trial->values, trial->block_scales, blocks, trial->block_size, out->levels);
}

static void pack_nibbles(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  kernels->pack_nibbles(trial->nibbles, trial->count / 2, out->bytes);
}

static void to_float16(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  kernels->to_float16(trial->values, trial->count, out->halves);
}

static void best_scale(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  size_t count = trial->count % 80;
  if (!isfinite(qf_scalar_kernels.magnitude(trial->values, count))) return;
  out->floats[0] = kernels->best_scale(&trial->format, trial->values, NULL, count, &trial->candidates);
  out->floats[1] = kernels->best_scale(&trial->format, trial->values, trial->importance, count, &trial->candidates);
  QfScaleCandidates balanced = trial->candidates;
  balanced.sum_weight = 16;
  if (count) out->floats[2] = kernels->best_scale(&trial->format, trial->values, NULL, count, &balanced);
}

// The levels come first in the output, and the misses after them.
static void balance_kernels(const QfKernelTable *kernels, const Trial *trial, Output *out) {
  static const size_t tap_counts[] = {1, 2, 9, 9, 25};
  size_t taps = tap_counts[trial->count % 5], stride = trial->count / taps;
  float inverses[MOST];
  int32_t misses[MOST];
  for (size_t i = 0; i < MOST; i++) inverses[i] = (float)(QF_FINE_STEP / trial->scales[i]);
  QfKernelColumns columns = {trial->values,
                             taps,
                             stride,
                             stride * 3 / 5,
                             inverses[0],
                             trial->count % 2 ? inverses : NULL,
                             (int32_t)trial->levels.min,
                             (int32_t)trial->levels.max};
  kernels->balance_kernels(&columns, out->levels, misses);
  misses[columns.count] = (int32_t)kernels->farthest(misses, columns.count, 1);
  misses[columns.count + 1] = (int32_t)kernels->farthest(misses, columns.count, -1);
  memcpy(out->bytes + MOST, misses, (columns.count + 2) * sizeof *misses);
}

#define CHECK(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(const QfKernelTable *kernels, const Trial *trial, Output *out);
} checks[] = {CHECK(magnitude),        CHECK(raise_magnitudes), CHECK(round_bytes),
              CHECK(round_bytes_each), CHECK(round_blocks),     CHECK(pack_nibbles),
              CHECK(to_float16),       CHECK(best_scale),       CHECK(balance_kernels)};

static bool matches_scalar(const QfKernelTable *kernels) {
  Trial trial;
  for (uint64_t seed = 0; seed < TRIALS; seed++) {
    fill(&trial, seed);
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
      Output expected, actual;
      memset(&expected, 0x5a, sizeof expected);
      memset(&actual, 0x5a, sizeof actual);
      checks[i].run(&qf_scalar_kernels, &trial, &expected);
      checks[i].run(kernels, &trial, &actual);
      if (memcmp(expected.bytes, actual.bytes, sizeof actual.bytes) == 0) continue;
      printf("%s: %s differs from its scalar twin with seed %d\n", kernels->name, checks[i].name, (int)seed);
      return false;
    }
  }
  printf("%s: %d trials match\n", kernels->name, TRIALS);
  return true;
}

int main(void) {
#ifdef TWIN
  return !matches_scalar(&TWIN);
#else
  const QfKernelTable *sets[QF_MAX_KERNEL_SETS];
  size_t count = qf_runnable_kernels(sets);
  for (size_t i = 1; i < count; i++) {
    if (!matches_scalar(sets[i])) return 1;
  }
  return count > 1 ? 0 : SKIPPED;
#endif
}
