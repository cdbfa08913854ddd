// Allocation: checked heap blocks, arenas, and arrays that grow in an arena.
#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

enum { ALIGNMENT = 16 };
#if defined(__SANITIZE_ADDRESS__) || defined(QF_SANITIZED)
enum { BLOCK_SIZE = 0 };  // Each allocation is a block of its own, so that an overrun shows.
#else
enum { BLOCK_SIZE = 32 << 10 };
#endif

typedef struct QfArenaBlock {
  struct QfArenaBlock *previous;
  _Alignas(ALIGNMENT) uint8_t data[];
} QfArenaBlock;

static void *checked(void *block) {
  if (block) return block;
  fputs("quantfold: out of memory\n", stderr);
  abort();
}

void *qf_alloc(size_t count, size_t size) { return checked(calloc(count ? count : 1, size ? size : 1)); }

void *qf_realloc(void *block, size_t count, size_t size) {
  return checked(reallocarray(block, count ? count : 1, size ? size : 1));
}

static uint8_t *add_block(QfArena *arena, size_t size) {
  QfArenaBlock *block = qf_alloc(1, sizeof *block + size);
  block->previous = arena->blocks;
  arena->blocks = block;
  return block->data;
}

void *qf_arena_alloc(QfArena *arena, size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return checked(NULL);
  if (bytes + 1 > BLOCK_SIZE / 4) return add_block(arena, bytes);
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
    arena->next = add_block(arena, BLOCK_SIZE);
    arena->end = arena->next + BLOCK_SIZE;
  }
  arena->next += bytes;
  return arena->next - bytes;
}

void *qf_arena_copy(QfArena *arena, const void *data, size_t size) {
  void *copy = qf_arena_alloc(arena, size + 1, 1);
  if (size) memcpy(copy, data, size);
  return copy;
}

char *qf_arena_format(QfArena *arena, const char *format, ...) {
  QfText text = {0};
  QF_TEXT_ADD_ARGUMENTS(&text, format);
  return qf_text_move_to(&text, arena);
}

void qf_arena_free(QfArena *arena) {
  for (QfArenaBlock *block = arena->blocks, *previous = NULL; block; block = previous) {
    previous = block->previous;
    free(block);
  }
  *arena = (QfArena){0};
}

void *qf_vec_reserve(QfArena *arena, void *items, size_t count, size_t *capacity, size_t item_size) {
  if (items && count < *capacity) return items;
  *capacity = count ? 2 * count : 4;
  void *grown = qf_arena_alloc(arena, *capacity, item_size);
  if (items) memcpy(grown, items, count * item_size);
  return grown;
}
