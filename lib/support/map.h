// A hash map from 64-bit keys (numbers, hashes, or the pointers in MLIR's handles) to pointers.
#ifndef QF_SUPPORT_MAP_H
#define QF_SUPPORT_MAP_H

#include "support/memory.h"

// `{0}` is empty. It lives in an arena, and has no iteration: results must not depend on addresses.
typedef struct {
  struct QfMapSlot *slots;
  size_t count, capacity;
} QfMap;

// The key of an MlirValue, MlirOperation, MlirType or MlirAttribute.
#define QF_KEY(handle) ((uint64_t)(uintptr_t)(handle).ptr)

// NULL if the key is absent.
void *qf_map_get(const QfMap *map, uint64_t key);
void qf_map_put(QfArena *arena, QfMap *map, uint64_t key, const void *value);
// Uses the map as a set. True if the key is new.
bool qf_map_add(QfArena *arena, QfMap *map, uint64_t key);

#endif
