// Seeded random numbers for the numerics' property tests, the same on every CPU.
#ifndef QF_TEST_NUMERICS_RANDOM_H
#define QF_TEST_NUMERICS_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

// SplitMix64.
static inline uint64_t random_bits(Random *random) {
  uint64_t x = random->state += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

static inline size_t random_below(Random *random, size_t limit) { return limit ? random_bits(random) % limit : 0; }
static inline double random_unit(Random *random) { return (double)(random_bits(random) >> 11) * 0x1p-53; }

// Nearly normal, with mean 0 and deviation 1.
static inline double random_bell(Random *random) {
  double sum = 0;
  for (int i = 0; i < 12; i++) sum += random_unit(random);
  return sum - 6;
}

// Within two floats of a point half-way between two levels, at most `levels` steps from zero.
static inline float random_near_tie(Random *random, double scale, size_t levels) {
  float value = (float)(((double)random_below(random, 2 * levels) - (double)levels + 0.5) * scale);
  float toward = random_below(random, 2) ? INFINITY : -INFINITY;
  for (size_t steps = random_below(random, 3); steps > 0; steps--) value = nextafterf(value, toward);
  return value;
}

#endif
