// Rows are found by bisection, so one that is out of order would hide others.
#include "ops/table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
// cmocka needs the headers above.
#include <cmocka.h>

static void rows_are_in_order(void **state) {
  (void)state;
  for (size_t i = 1; i < qf_op_row_count; i++) {
    if (strcmp(qf_op_rows[i - 1].name, qf_op_rows[i].name) >= 0) fail_msg("%s is out of order", qf_op_rows[i].name);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(rows_are_in_order)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
