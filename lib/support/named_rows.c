// A binary search that starts where the last one for this name and table ended.
#include "support/named_rows.h"

#include <stdint.h>
#include <string.h>

enum { HINT_BITS = 9 };

// A hint is only a guess, so a stale or shared one costs time and nothing else.
static _Thread_local uint16_t hints[1 << HINT_BITS];

const void *qf_find_named_row(const char *name, const void *rows, size_t count, size_t row_size) {
  uint64_t key = ((uintptr_t)name ^ (uintptr_t)rows << 7) * UINT64_C(0x9e3779b97f4a7c15);
  uint16_t *hint = &hints[key >> (64 - HINT_BITS)];
  size_t low = 0, high = count, at = *hint < count ? *hint : count / 2;
  for (size_t tries = 0; low < high; tries++) {
    const char *const *row = (const char *const *)((const char *)rows + at * row_size);
    int order = strcmp(name, *row);
    *hint = (uint16_t)at;
    if (!order) return (const void *)row;
    if (order < 0)
      high = at;
    else
      low = at + 1;
    // If the name is absent, the hint and its neighbour show that.
    at = tries ? low + (high - low) / 2 : order < 0 ? at - 1 : at + 1;
  }
  return NULL;
}
