// The layout of buffers on both sides of the flatbuffer's limit of 2 GB. Laying out reads none of their bytes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "tflite/export/buffers.h"

enum { COUNT = 3 };

static void check_layout(size_t size, bool is_outside) {
  uint8_t *memory = mmap(NULL, COUNT * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  assert_ptr_not_equal(memory, MAP_FAILED);
  QfArena arena = {0};
  QfJob job = {0};
  QfBuffers buffers;
  QfBuffer *large[COUNT], *small, *tied;
  qf_buffers_init(&buffers, &arena, &job, (MlirAttribute){0});
  for (size_t i = 0; i < COUNT; i++) {
    assert_null(qf_buffers_add(&buffers, qf_raw_content((QfBytes){memory + i * size, size}), 0, &large[i]));
  }
  assert_null(qf_buffers_add(&buffers, qf_raw_content((QfBytes){memory, size}), 0, &tied));
  assert_ptr_equal(tied, large[0]);
  assert_null(qf_buffers_add(&buffers, qf_raw_content((QfBytes){(const uint8_t *)"shape", 5}), 0, &small));

  QfFbWriter writer = {0};
  qf_buffers_choose_places(&buffers);
  QfBytes tables = qf_fb_finish(&writer, qf_buffers_add_tables(&buffers, &writer), NULL);
  uint64_t end = qf_buffers_lay_out(&buffers, &writer), free_from = tables.size;
  assert_true(qf_fb_size(&writer) <= QF_FB_MAX_SIZE);
  assert_memory_equal(tables.data + small->offset, "shape", 5);
  for (size_t i = 0; i < COUNT; i++) {
    assert_int_equal(large[i]->is_outside, is_outside);
    assert_int_equal(large[i]->offset % QF_FB_DATA_ALIGNMENT, 0);
    assert_in_range(large[i]->offset, free_from, free_from + 2 * (uint64_t)QF_FB_DATA_ALIGNMENT);
    free_from = large[i]->offset + size;
  }
  assert_in_range(end, free_from, free_from + QF_FB_DATA_ALIGNMENT);
  qf_fb_writer_free(&writer);
  qf_arena_free(&arena);
  munmap(memory, COUNT * size);
}

static void buffers_stay_inside_while_they_fit(void **state) {
  (void)state;
  check_layout(650000001, false);
}

static void buffers_move_outside_beyond_two_gigabytes(void **state) {
  (void)state;
  check_layout(720000001, true);
  check_layout(5000000003, true);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(buffers_stay_inside_while_they_fit),
                                     cmocka_unit_test(buffers_move_outside_beyond_two_gigabytes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
