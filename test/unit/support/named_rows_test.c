// The search by name gives the right row whatever earlier searches have left behind.
#include "support/named_rows.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
// cmocka needs the headers above.
#include <cmocka.h>

enum { ROWS = 40, NAME_SIZE = 16 };

typedef struct {
  const char *name;
  int number;
} Row;

// Rows have the odd numbers. One buffer holds every name in turn, so each search starts from another's hint.
static void test_every_name_after_every_other(void **state) {
  (void)state;
  char names[ROWS][NAME_SIZE], name[NAME_SIZE];
  Row rows[ROWS];
  for (int i = 0; i < ROWS; i++) {
    (void)snprintf(names[i], NAME_SIZE, "%03d", 2 * i + 1);
    rows[i] = (Row){names[i], 2 * i + 1};
  }
  for (int count = ROWS; count >= 0; count--) {
    for (int pair = 0, numbers = 2 * ROWS + 1; pair < 2 * numbers * numbers; pair++) {
      int number = pair % 2 ? pair / 2 % numbers : pair / 2 / numbers;
      (void)snprintf(name, NAME_SIZE, "%03d", number);
      const Row *expected = number % 2 && number < 2 * count ? &rows[number / 2] : NULL;
      assert_ptr_equal(QF_FIND_NAMED_ROW(name, rows, (size_t)count), expected);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_name_after_every_other)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
