// The vector kernels of balanced rounding, for kernels_vector.inc. Each lane is one kernel of a convolution.

INLINE Ints splat_int(int32_t value) { return value + (Ints){0}; }
// `sign` is -1 in the lanes to negate, and otherwise 0.
INLINE Ints with_sign(Ints x, Ints sign) { return (x ^ sign) - sign; }

// Rounds one tap of each kernel to the nearest, and gives the misses.
INLINE Ints round_tap(const QfKernelColumns *columns, const float *values, Floats inverse, Ints *out_levels) {
  Floats low = splat((float)((columns->min - QF_CLIPPED_STEPS) * QF_FINE_STEP));
  Floats high = splat((float)((columns->max + QF_CLIPPED_STEPS) * QF_FINE_STEP));
  Ints fine = __builtin_convertvector(nearest(clamp_levels(load(values) * inverse, low, high)), Ints);
  Ints levels = (fine + QF_FINE_STEP / 2) >> QF_FINE_BITS;
  *out_levels = min_ints(max_ints(levels, splat_int(columns->min)), splat_int(columns->max));
  return fine - *out_levels * QF_FINE_STEP;
}

// Each lane's `moves`-th largest key; INT32_MAX with no moves, and 1 if it has too few positive keys.
INLINE Ints last_key_to_move(const Ints *keys, size_t taps, Ints moves) {
  Ints last = splat_int(INT32_MAX);
  for (int32_t move = 0, most = largest_lane(moves); move < most && move < (int32_t)taps; move++) {
    Ints next = splat_int(1);
    UNROLLED for (size_t tap = 0; tap < taps; tap++) next = max_ints(next, keys[tap] & (keys[tap] < last));
    last = min_ints(last, next | ((moves <= move) & INT32_MAX));
  }
  return last;
}

// `levels` and `keys` are room for the taps.
INLINE Ints balance_lanes(const QfKernelColumns *columns, size_t taps, size_t first, Ints *levels, Ints *keys,
                          int8_t *out) {
  Floats inverse = columns->inverses ? load(columns->inverses + first) : splat(columns->inverse);
  Ints sum = {0};
  UNROLLED for (size_t tap = 0; tap < taps; tap++) {
    const float *values = columns->values + tap * columns->stride + first;
    __builtin_prefetch((const void *)((uintptr_t)values + taps * columns->stride * sizeof(float)));  // The next row.
    sum += keys[tap] = round_tap(columns, values, inverse, &levels[tap]);
  }
  Ints sign = sum >> 31, direction = sign | 1, end = (sign & columns->min) | (~sign & columns->max);
  UNROLLED for (size_t tap = 0; tap < taps; tap++) {
    // A weight that is not at the end of the levels misses by less than a step. A miss of 0 gives no positive key.
    Ints miss = with_sign(keys[tap], sign) & (levels[tap] != end);
    keys[tap] = (miss - 1) * QF_MOST_KERNEL_COLUMNS + ((int32_t)tap + 1);
  }
  Ints last = last_key_to_move(keys, taps, (with_sign(sum, sign) + (QF_FINE_STEP / 2 - 1)) >> QF_FINE_BITS);
  Ints moved = {0};
  UNROLLED for (size_t tap = 0; tap < taps; tap++) {
    Ints move = direction & (keys[tap] >= last);
    moved += move;
    store_levels(out + tap * columns->stride + first, levels[tap] + move);
  }
  return sum - moved * QF_FINE_STEP;
}

INLINE Ints round_lanes(const QfKernelColumns *columns, size_t first, int8_t *out) {
  Floats inverse = columns->inverses ? load(columns->inverses + first) : splat(columns->inverse);
  __builtin_prefetch((const void *)((uintptr_t)(columns->values + first) + AHEAD));
  Ints levels, misses = round_tap(columns, columns->values + first, inverse, &levels);
  store_levels(out + first, levels);
  return misses;
}

// The last vector overlaps the one before it, and gives those kernels the same levels again.
INLINE void balance_all(QfKernelColumns columns, size_t taps, Ints *levels, Ints *keys, int8_t *out,
                        int32_t *out_misses) {
  for (size_t done = 0; done < columns.count; done += LANES) {
    size_t first = done + LANES <= columns.count ? done : columns.count - LANES;
    // A lone weight that can move misses by at most half a step.
    Ints misses =
        taps == 1 ? round_lanes(&columns, first, out) : balance_lanes(&columns, taps, first, levels, keys, out);
    memcpy(out_misses + first, &misses, sizeof misses);
  }
}

TARGET static void balance_many_taps(const QfKernelColumns *columns, int8_t *out, int32_t *out_misses) {
  Ints levels[QF_MOST_BALANCED_TAPS], keys[QF_MOST_BALANCED_TAPS];
  balance_all(*columns, columns->taps, levels, keys, out, out_misses);
}

TARGET static void balance_kernels(const QfKernelColumns *columns, int8_t *out, int32_t *out_misses) {
  enum { USUAL_TAPS = 9 };  // Of a 3x3 window, which stays in registers.
  Ints levels[USUAL_TAPS], keys[USUAL_TAPS];
  if (columns->count < LANES)
    qf_scalar_kernels.balance_kernels(columns, out, out_misses);
  else if (columns->taps == 1)
    balance_all(*columns, 1, levels, keys, out, out_misses);
  else if (columns->taps == USUAL_TAPS)
    balance_all(*columns, USUAL_TAPS, levels, keys, out, out_misses);
  else
    balance_many_taps(columns, out, out_misses);
}

TARGET static size_t farthest(const int32_t *misses, size_t count, int32_t direction) {
  if (count < LANES) return qf_scalar_kernels.farthest(misses, count, direction);
  Ints sign = splat_int(direction >> 31), lanes = {0}, largest = {0};
  UNROLLED for (int32_t lane = 0; lane < LANES; lane++) lanes[lane] = lane;
  for (size_t done = 0; done < count; done += LANES) {
    size_t first = done + LANES <= count ? done : count - LANES;
    Ints miss;
    memcpy(&miss, misses + first, sizeof miss);
    miss = min_ints(max_ints(with_sign(miss, sign), (Ints){0}), splat_int(QF_MOST_MISS));
    largest = max_ints(largest, miss * QF_MOST_KERNEL_COLUMNS + lanes + (int32_t)first);
  }
  int32_t key = largest_lane(largest);
  return key >= QF_MOST_KERNEL_COLUMNS ? (size_t)key % QF_MOST_KERNEL_COLUMNS : count;
}
