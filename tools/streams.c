// Lets Debian's archives of jansson, libpng and libjpeg go into a shared library.
//
// They are compiled for executables, so they reach `stdin` and `stderr` by a relative address, which only a symbol of
// the same library can have. The linker's --wrap points them to these copies.
#include <stdio.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern FILE *__real_stdin, *__real_stderr;
FILE *__wrap_stdin, *__wrap_stderr;
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((constructor(101))) static void copy_streams(void) {
  __wrap_stdin = __real_stdin;
  __wrap_stderr = __real_stderr;
}
