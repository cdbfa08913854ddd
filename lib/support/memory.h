// Allocation: checked heap blocks, arenas, and arrays that grow in an arena.
#ifndef QF_SUPPORT_MEMORY_H
#define QF_SUPPORT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/status.h"

// Borrowed bytes.
typedef struct {
  const uint8_t *data;
  size_t size;
} QfBytes;

// Zeroed memory for `free`. Aborts when there is none, as MLIR does, so bound a size that comes from input first.
__attribute__((returns_nonnull, malloc)) void *qf_alloc(size_t count, size_t size);
// The added part is not zeroed.
__attribute__((returns_nonnull)) void *qf_realloc(void *block, size_t count, size_t size);

// Memory that is freed all at once. `{0}` is an empty arena. Not thread-safe.
typedef struct {
  struct QfArenaBlock *blocks;
  uint8_t *next, *end;
} QfArena;

// Zeroed, aligned to 16 bytes.
__attribute__((returns_nonnull)) void *qf_arena_alloc(QfArena *arena, size_t count, size_t size);
#define QF_NEW(arena, Type, count) ((Type *)qf_arena_alloc(arena, count, sizeof(Type)))
// A copy with a NUL after it, so that it serves for strings too.
__attribute__((returns_nonnull)) void *qf_arena_copy(QfArena *arena, const void *data, size_t size);
__attribute__((returns_nonnull)) QF_PRINTF(2) char *qf_arena_format(QfArena *arena, const char *format, ...);
// Leaves the arena empty and usable.
void qf_arena_free(QfArena *arena);

// An array that grows in an arena. `{0}` is empty. A push may move the items.
#define QF_VEC(Type)        \
  struct {                  \
    Type *items;            \
    size_t count, capacity; \
  }
#define QF_PUSH(arena, vec, ...)                                                                                 \
  ((vec)->items = (__typeof__((vec)->items))qf_vec_reserve(arena, (void *)(vec)->items, (vec)->count,            \
                                                           &(vec)->capacity, sizeof(__typeof__(*(vec)->items))), \
   (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)
// Runs over pointers to the items of anything with `items` and `count`.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `item`.
#define QF_EACH(item, vec) \
  for (__typeof__(&*(vec)->items) item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)
// NOLINTEND(bugprone-macro-parentheses)

__attribute__((returns_nonnull)) void *qf_vec_reserve(QfArena *arena, void *items, size_t count, size_t *capacity,
                                                      size_t item_size);

#endif
