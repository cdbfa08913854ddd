// The evaluator of weights and the range scan, on constants that span several pieces and lie at odd addresses.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../numerics/random.h"
#include "constants/deferred.h"
#include "ir/context.h"

enum { OUTER = 3, MIDDLE = 1001, LAST = 371, COUNT = OUTER * MIDDLE * LAST };
static const int64_t shape[] = {OUTER, MIDDLE, LAST};

typedef struct {
  MlirContext context;
  MlirModule module;
  QfBuilder builder;
  QfArena arena;
  QfJob job;
  float *values;
  MlirValue constant;  // The values, one byte past an aligned address.
} Fixture;

static int set_up(void **state) {
  Fixture *f = *state = qf_alloc(1, sizeof *f);
  f->context = qf_context_create();
  f->module = mlirModuleCreateEmpty(mlirLocationUnknownGet(f->context));
  f->builder = qf_builder_at_end(mlirModuleGetBody(f->module), mlirLocationUnknownGet(f->context));
  f->job.threads = qf_threads_create(3);
  f->values = QF_NEW(&f->arena, float, COUNT);
  Random random = {1};
  for (size_t i = 0; i < COUNT; i++) f->values[i] = (float)(random_unit(&random) * 2 - 1);
  void *data = memcpy(QF_NEW(&f->arena, char, COUNT * sizeof(float) + 1) + 1, f->values, COUNT * sizeof(float));
  MlirType type = qf_tensor_type_get(3, shape, mlirF32TypeGet(f->context));
  MlirAttribute elements =
      mlirUnmanagedDenseResourceElementsAttrGet(type, qf_ref("w"), data, COUNT * sizeof(float), 1, false, NULL, NULL);
  f->constant = qf_build_constant(&f->builder, type, elements);
  return 0;
}

static int tear_down(void **state) {
  Fixture *f = *state;
  mlirModuleDestroy(f->module);
  mlirContextDestroy(f->context);
  qf_threads_destroy(f->job.threads);
  qf_arena_free(&f->arena);
  free(f);
  return 0;
}

static size_t channel_of(size_t index, int axis) {
  return axis < 0 ? 0 : (size_t[]){index / LAST / MIDDLE, index / LAST % MIDDLE, index % LAST}[axis];
}

static void scan_finds_each_channel_of_any_axis(void **state) {
  Fixture *f = *state;
  QfRangeScan scans[5];
  for (int i = 0; i < 5; i++) {
    scans[i].axis = QF_MIN(i - 1, 2);
    assert_true(qf_constant_of(f->constant, &scans[i].constant));
  }
  assert_null(qf_scan_ranges(&f->job, &f->arena, scans, 5));
  for (int s = 0; s < 5; s++) {
    float expected[MIDDLE] = {0};
    for (size_t i = 0; i < COUNT; i++) {
      float *largest = &expected[channel_of(i, scans[s].axis)];
      *largest = QF_MAX(*largest, fabsf(f->values[i]));
    }
    assert_int_equal(scans[s].channels, s ? shape[scans[s].axis] : 1);
    assert_memory_equal(scans[s].magnitudes, expected, scans[s].channels * sizeof(float));
    assert_true(scans[s].largest == scans[0].magnitudes[0]);
  }
}

static QfWeight deferred_int4(Fixture *f, double step, MlirValue *out_value) {
  double scales[MIDDLE];
  for (size_t i = 0; i < MIDDLE; i++) scales[i] = 0.15 + (double)i * step;
  MlirType element;
  assert_null(qf_quant_type(f->context, &(QfQuant){.bits = 4, .axis = 1, .count = MIDDLE, .scales = scales}, &element));
  *out_value = qf_build_quantize(&f->builder, f->constant, element);
  qf_mark(qf_producer(*out_value), QF_FOLD);
  QfWeight weight;
  assert_null(qf_weight_of(&f->arena, *out_value, &weight));
  return weight;
}

static void writing_reading_and_folding_agree(void **state) {
  Fixture *f = *state;
  MlirValue value;
  QfWeight weight = deferred_int4(f, 1e-4, &value), folded;
  assert_int_equal(weight.size, (COUNT + 1) / 2);
  float *reals = QF_NEW(&f->arena, float, COUNT);
  assert_null(qf_weight_read_floats(&f->job, &weight, reals));
  for (size_t i = 0; i < COUNT; i++)
    assert_true(fabsf(reals[i] - f->values[i]) < 0.5001 * weight.grid.scales[channel_of(i, 1)]);

  QfOutput *output;
  uint8_t *written = QF_NEW(&f->arena, uint8_t, weight.size);
  assert_null(qf_output_open_memory(&output));
  assert_null(qf_weights_write(&f->job, &(QfPlacedWeight){&weight, 48}, 1, output));
  assert_int_equal(pread(qf_output_descriptor(output), written, weight.size + 1, 48), weight.size);
  qf_output_close(output);

  assert_null(qf_fold_weight(&(QfJob){0}, qf_producer(value), &value));
  assert_false(qf_is_deferred(value));
  assert_null(qf_weight_of(&f->arena, value, &folded));
  assert_memory_equal(folded.source.data, written, weight.size);
}

static void weights_are_equal_only_with_equal_scales(void **state) {
  MlirValue value;
  QfWeight first = deferred_int4(*state, 1e-4, &value), same = deferred_int4(*state, 1e-4, &value);
  QfWeight other = deferred_int4(*state, 2e-4, &value);
  assert_true(qf_weight_equal(&first, &same));
  assert_int_equal(qf_weight_hash(&first), qf_weight_hash(&same));
  assert_false(qf_weight_equal(&first, &other));
}

static void dense_attributes_take_the_files_layout(void **state) {
  Fixture *f = *state;
  static const struct {
    const char *attribute, *bytes;
  } cases[] = {
      {"dense<258> : tensor<2xi16>", "\2\1\2\1"},
      {"dense<[1, -8, 7]> : tensor<3xi4>", "\x81\7"},
      {"dense<-1> : tensor<3xi4>", "\xff\x0f"},
      {"dense<true> : tensor<3xi1>", "\1\1\1"},
  };
  for (size_t i = 0; i < QF_COUNT(cases); i++) {
    MlirAttribute elements = mlirAttributeParseGet(f->context, qf_ref(cases[i].attribute));
    QfWeight weight;
    assert_null(
        qf_weight_of(&f->arena, qf_build_constant(&f->builder, mlirAttributeGetType(elements), elements), &weight));
    char bytes[8] = {0};
    assert_null(qf_weight_read(&f->job, &weight, bytes));
    assert_string_equal(bytes, cases[i].bytes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(scan_finds_each_channel_of_any_axis),
      cmocka_unit_test(writing_reading_and_folding_agree),
      cmocka_unit_test(weights_are_equal_only_with_equal_scales),
      cmocka_unit_test(dense_attributes_take_the_files_layout),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
