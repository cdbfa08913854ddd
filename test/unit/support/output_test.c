// What a process that is killed in mid-write leaves behind.
#include "support/output.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
// cmocka needs the headers above.
#include <cmocka.h>

#include "support/mapped_file.h"

static void die_while_writing(const char *path) {
  pid_t child = fork();
  assert_true(child >= 0);
  if (!child) {
    QfOutput *output;
    if (!qf_output_open(path, &output) && !qf_output_append(output, "half of a later file", 20)) raise(SIGKILL);
    _exit(1);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void a_kill_leaves_the_folder_as_it_was(void **state) {
  (void)state;
  char folder[] = "output-test-XXXXXX";
  assert_non_null(mkdtemp(folder));
  QfArena arena = {0};
  const char *earlier = qf_arena_format(&arena, "%s/earlier", folder), *new = qf_arena_format(&arena, "%s/new", folder);
  assert_null(qf_write_file(earlier, "whole", 5));
  die_while_writing(earlier);
  die_while_writing(new);

  QfMappedFile file;
  assert_null(qf_mapped_file_open(earlier, &file));
  assert_int_equal(file.bytes.size, 5);
  assert_memory_equal(file.bytes.data, "whole", 5);
  qf_mapped_file_close(&file);
  assert_int_not_equal(access(new, F_OK), 0);
  assert_int_equal(unlink(earlier), 0);
  qf_arena_free(&arena);

  // Only a file system with nameless files is spared the temporary ones.
  int nameless = open(folder, O_TMPFILE | O_RDWR, 0600);
  if (nameless < 0) skip();
  close(nameless);
  assert_int_equal(rmdir(folder), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_kill_leaves_the_folder_as_it_was)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
