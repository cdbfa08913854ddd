// A target that the test defines inherits LiteRT's rows, and its own lists reach qf-verify and the planners.
#include "targets/target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
// cmocka needs the headers above.
#include <cmocka.h>

#include "ir/context.h"
#include "passes/static/passes.h"
#include "passes/verify/verify.h"

static bool has_over_two_operands(const QfKernelCall *call) { return mlirOperationGetNumOperands(call->op) > 2; }

static const QfKernelException exceptions[] = {
    {"tfl.*", .lacks = QF_INT16, .why = "the board has no int16"},
    {"tfl.relu6", .adds = QF_SAME_SCALE, .why = "the board does not rescale"},
};
static const QfKernelFault faults[] = {
    {"tfl.concatenation", QF_ANY_INTEGER, QF_WRONG, has_over_two_operands, "it takes at most two inputs"},
    {"tfl.abs", QF_INT8, QF_AVOIDED, NULL, "it is slower than in float"},
    {"tfl.cos", 0, QF_WRONG, NULL, "the board lacks it even in float"},
};
static const QfTarget board = {"board", .base = &qf_target_litert, QF_TARGET_LIST(exceptions, exceptions),
                               QF_TARGET_LIST(faults, faults)};

#define F32 "tensor<2xf32>"
#define INT8 "tensor<2x!quant.uniform<i8:f32, 0.5>>"
#define FINE_INT8 "tensor<2x!quant.uniform<i8:f32, 0.25>>"
#define INT16 "tensor<2x!quant.uniform<i16:f32, 0.5>>"
#define FUNCTION(in, body) "func.func @f(%x: " in ") {\n" body "\nreturn\n}"
#define UNARY(name, in, out) FUNCTION(in, "%y = \"" name "\"(%x) : (" in ") -> " out)
#define STATS(value) \
  "\"quantfork.stats\"(" value ") {layerStats = dense<[0.0, 1.0]> : " F32 "} : (" F32 ") -> " F32 "\n"

// `reason` is a part of the error, or NULL if the pass succeeds.
static void expect(const QfTarget *target, const QfPass *pass, const char *options, const char *text,
                   const char *reason) {
  MlirContext context = qf_context_create();
  MlirModule module = mlirModuleCreateParse(context, qf_ref(text));
  assert_non_null(module.ptr);
  QfStatus status = qf_pass_run(pass, &(QfJob){.target = target}, module, "%s", options);
  if (reason ? !status || !strstr(status->message, reason) : status != QF_OK)
    fail_msg("%s gave: %s", text, status ? status->message : "no error");
  qf_status_free(status);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
}

static void only_the_board_refuses(const QfPass *pass, const char *options, const char *text, const char *reason) {
  expect(NULL, pass, options, text, NULL);
  expect(&board, pass, options, text, reason);
}

static void verify_asks_the_target(void **state) {
  (void)state;
  only_the_board_refuses(&qf_verify, "", UNARY("tfl.relu", INT16, INT16), "the board has no int16");
  only_the_board_refuses(&qf_verify, "", UNARY("tfl.relu6", INT8, FINE_INT8), "one scale and zero point");
  only_the_board_refuses(&qf_verify, "", UNARY("tfl.cos", F32, F32), "even in float");
  only_the_board_refuses(
      &qf_verify, "", FUNCTION(INT8, "%y = \"tfl.concatenation\"(%x, %x, %x) : (" INT8 "," INT8 "," INT8 ") -> " INT8),
      "at most two inputs");
  expect(&board, &qf_verify, "", UNARY("tfl.abs", INT8, INT8), NULL);
  expect(&board, &qf_verify, "", UNARY("tfl.reshape", INT8, FINE_INT8), "one scale and zero point");
}

static void the_planner_asks_the_target(void **state) {
  (void)state;
  static const char text[] =
      FUNCTION(F32, "%a = " STATS("%x") "%b = \"tfl.abs\"(%a) : (" F32 ") -> " F32 "\n%c = " STATS("%b"));
  only_the_board_refuses(&qf_choose_params, "strict=true", text, "slower than in float");
  only_the_board_refuses(&qf_choose_params, "strict=true scheme=int16x8", text, "the board has no int16");
}

static int by_name(const void *name, const void *row) { return strcmp(name, ((const QfOpRow *)row)->name); }

static bool is_known(const char *name) {
  return strchr(name, '*') || bsearch(name, qf_op_rows, qf_op_row_count, sizeof(QfOpRow), by_name);
}

// Rows are found by bisection, and a misspelt name would match nothing in silence.
static void lists_are_sound(void **state) {
  (void)state;
  const QfTarget *targets[] = {&qf_target_litert, &qf_target_converter, &qf_target_upstream};
  for (size_t i = 0; i < QF_COUNT(targets); i++) {
    const char *last = "";
    QF_EACH (row, &targets[i]->rows) {
      if (strcmp(last, row->name) >= 0 || !is_known(row->name)) fail_msg("%s is out of order or unknown", row->name);
      last = row->name;
    }
    QF_EACH (exception, &targets[i]->exceptions) assert_true(is_known(exception->name) && exception->why);
    QF_EACH (fault, &targets[i]->faults) assert_true(is_known(fault->name) && fault->why);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(verify_asks_the_target),
                                     cmocka_unit_test(the_planner_asks_the_target), cmocka_unit_test(lists_are_sound)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
