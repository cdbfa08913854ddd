// A hash map with open addressing.
#include "support/map.h"

typedef struct QfMapSlot {
  uint64_t key;
  const void *value;
  bool used;
} QfMapSlot;

static QfMapSlot *find(const QfMap *map, uint64_t key) {
  uint64_t hash = (key ^ key >> 32) * 0x9E3779B97F4A7C15U;
  size_t at = (size_t)(hash >> 32) & (map->capacity - 1);
  while (map->slots[at].used && map->slots[at].key != key) at = (at + 1) & (map->capacity - 1);
  return &map->slots[at];
}

static void grow(QfArena *arena, QfMap *map) {
  QfMap grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
  grown.slots = QF_NEW(arena, QfMapSlot, grown.capacity);
  for (size_t i = 0; i < map->capacity; i++)
    if (map->slots[i].used) *find(&grown, map->slots[i].key) = map->slots[i];
  *map = grown;
}

void *qf_map_get(const QfMap *map, uint64_t key) { return map->capacity ? (void *)find(map, key)->value : NULL; }

void qf_map_put(QfArena *arena, QfMap *map, uint64_t key, const void *value) {
  if (4 * map->count >= 3 * map->capacity) grow(arena, map);
  QfMapSlot *slot = find(map, key);
  map->count += !slot->used;
  *slot = (QfMapSlot){key, value, true};
}

bool qf_map_add(QfArena *arena, QfMap *map, uint64_t key) {
  static const char present = 0;
  if (qf_map_get(map, key)) return false;
  qf_map_put(arena, map, key, &present);
  return true;
}
