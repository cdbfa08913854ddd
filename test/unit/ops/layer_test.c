// The view of a layer finds the same weights and geometry however the weights are stored.
#include "ops/layer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
// cmocka needs the headers above.
#include <cmocka.h>

#include "ir/context.h"

#define WEIGHTS "tensor<6x3x1x2x"
#define INT8 WEIGHTS "!quant.uniform<i8:f32, 0.5>>"

// A convolution in two groups, whose weights `steps` make of %c.
#define MODULE(stored, steps)                                                                 \
  "func.func @f(%x: tensor<1x4x4x4xf32>) {\n"                                                 \
  "%c = arith.constant dense<1.0> : " WEIGHTS stored ">\n" steps                              \
  "%none = \"tfl.no_value\"() : () -> none\n"                                                 \
  "%y = \"tfl.conv_2d\"(%x, %w, %none) {padding = \"SAME\"} : (tensor<1x4x4x4xf32>, " WEIGHTS \
  "f32>, none) -> tensor<1x4x4x6xf32>\n"                                                      \
  "return\n}"

static void check_convolution(const char *text, int stored_bits, bool is_from_constant) {
  MlirContext context = qf_context_create();
  MlirModule module = mlirModuleCreateParse(context, qf_ref(text));
  assert_non_null(module.ptr);
  QfArena arena = {0};
  QfOps ops = qf_ops_within(&arena, mlirModuleGetOperation(module));
  QfLayer layer;
  assert_false(qf_layer_of(ops.items[1], &layer));
  assert_true(qf_layer_of(ops.items[ops.count - 2], &layer));
  assert_int_equal(qf_type_of(layer.weights.stored).bits, stored_bits);
  assert_int_equal(qf_is_from_constant(layer.weights), is_from_constant);
  assert_true(mlirValueEqual(qf_look_through(layer.weights.read, ~0U), qf_result(ops.items[1], 0)));
  assert_false(layer.input.is_dequantized);
  assert_null(layer.bias.read.ptr);
  assert_int_equal(layer.outputs, 6);
  assert_int_equal(layer.taps, 3);
  assert_int_equal(qf_layer_columns(&layer), 6);
  assert_int_equal(qf_layer_first_input(&layer, 2), 0);
  assert_int_equal(qf_layer_first_input(&layer, 3), 2);
  assert_memory_equal(qf_layer_tap_shares(&arena, &layer), ((const double[]){0.75, 1, 0.75}), 3 * sizeof(double));
  qf_arena_free(&arena);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
}

#define STEP(result, op, operand, from, to) result " = \"tfl." op "\"(" operand ") : (" from ") -> " to "\n"

static void finds_weights_behind_each_view(void **state) {
  (void)state;
  check_convolution(MODULE("f16", STEP("%w", "dequantize", "%c", WEIGHTS "f16>", WEIGHTS "f32>")), 16, true);
  check_convolution(MODULE("f32", STEP("%q", "quantize", "%c", WEIGHTS "f32>", INT8)
                                      STEP("%w", "dequantize", "%q", INT8, WEIGHTS "f32>")),
                    8, true);
  check_convolution(MODULE("f32", STEP("%w", "densify", "%c", WEIGHTS "f32>", WEIGHTS "f32>")), 32, false);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(finds_weights_behind_each_view)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
