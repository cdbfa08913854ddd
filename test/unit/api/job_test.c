// quantfold.h as a program uses it. Under the sanitizers, these also show that calls neither leak nor race.
#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
// cmocka needs the headers above.
#include <cmocka.h>

#include "quantfold/quantfold.h"
#include "support/mapped_file.h"

#define EXAMPLE QF_SOURCE_DIR "/examples/waveforms/"
#define MODEL EXAMPLE "model.tflite"
#define SAMPLES EXAMPLE "calibration.npz"
#define WITH_SAMPLES SAMPLES, "python", QF_PYTHON

// A command, then names and values in turn.
typedef const char *Call[16];

static QuantfoldJob *job_of(const Call call) {
  QuantfoldJob *job = quantfold_job_create(call[0]);
  for (const char *const *pair = call + 1; *pair; pair += 2) quantfold_job_set(job, pair[0], pair[1]);
  return job;
}

static QuantfoldStatus run(const Call call) {
  QuantfoldJob *job = job_of(call);
  QuantfoldStatus status = quantfold_job_run(job);
  quantfold_job_destroy(job);
  return status;
}

static void assert_same_file(const char *path, const char *other) {
  QfMappedFile a, b;
  assert_null(qf_mapped_file_open(path, &a));
  assert_null(qf_mapped_file_open(other, &b));
  assert_int_equal(a.bytes.size, b.bytes.size);
  assert_memory_equal(a.bytes.data, b.bytes.data, a.bytes.size);
  qf_mapped_file_close(&a);
  qf_mapped_file_close(&b);
}

static void keeps_the_first_error(void **state) {
  (void)state;
  static const struct {
    Call call;
    QuantfoldStatus status;
    const char *error;
  } cases[] = {
      {{"shrink", "model", MODEL}, QUANTFOLD_WRONG_USAGE, "there is no command 'shrink'"},
      {{NULL}, QUANTFOLD_WRONG_USAGE, "there is no command ''"},
      {{"quantize", "speed", "1", "threads", "0"}, QUANTFOLD_WRONG_USAGE, "quantize has no option --speed"},
      {{"quantize", "scheme", NULL}, QUANTFOLD_WRONG_USAGE, "--scheme needs a value"},
      {{"quantize", "model", MODEL}, QUANTFOLD_WRONG_USAGE, "quantize needs -o"},
      {{"inspect", "model", "a\033b"}, QUANTFOLD_FAILED, "a\\x1bb: cannot open: No such file or directory"},
  };
  for (size_t i = 0; i < QF_COUNT(cases); i++) {
    QuantfoldJob *job = job_of(cases[i].call);
    assert_int_equal(quantfold_job_run(job), cases[i].status);
    assert_string_equal(quantfold_job_error(job), cases[i].error);
    assert_string_equal(quantfold_job_json(job), "");
    quantfold_job_destroy(job);
  }
}

static void runs_once(void **state) {
  (void)state;
  QuantfoldJob *job = job_of((Call){"inspect", "model", MODEL});
  assert_int_equal(quantfold_job_run(job), QUANTFOLD_OK);
  assert_non_null(strstr(quantfold_job_summary(job), "serving_default"));
  assert_non_null(strstr(quantfold_job_json(job), "\"serving_default\""));
  assert_int_equal(quantfold_job_run(job), QUANTFOLD_WRONG_USAGE);
  quantfold_job_destroy(job);
}

static void stop(void *job, const char *step, int64_t done, int64_t total) {
  (void)step, (void)done, (void)total;
  quantfold_job_stop(job);
}

static void stops_and_writes_nothing(void **state) {
  (void)state;
  QuantfoldJob *job = job_of((Call){"calibrate", "model", MODEL, "data", WITH_SAMPLES, "output", "stopped"});
  quantfold_job_on_progress(job, stop, job);
  assert_int_equal(quantfold_job_run(job), QUANTFOLD_STOPPED);
  assert_int_not_equal(access("stopped", F_OK), 0);
  quantfold_job_destroy(job);
}

static void ignores_and_keeps_the_callers_rounding(void **state) {
  (void)state;
  assert_int_equal(run((Call){"quantize", "model", MODEL, "output", "nearest"}), QUANTFOLD_OK);
  fesetround(FE_UPWARD);
  assert_int_equal(run((Call){"quantize", "model", MODEL, "output", "upward"}), QUANTFOLD_OK);
  assert_int_equal(fegetround(), FE_UPWARD);
  fesetround(FE_TONEAREST);
  assert_same_file("nearest", "upward");
}

static size_t count_entries(const char *folder) {
  size_t count = 0;
  DIR *listing = opendir(folder);
  assert_non_null(listing);
  while (listing && readdir(listing)) count++;
  if (listing) closedir(listing);
  return count;
}

// Calls that start no LiteRT, which would take minutes a thousand times over.
static void call_quickly(size_t count) {
  static const struct {
    Call call;
    QuantfoldStatus status;
  } calls[] = {
      {{"quantize", "model", MODEL, "output", "out", "skip", "conv1"}, QUANTFOLD_OK},
      {{"quantize", "model", MODEL, "output", "out", "scheme", "float16"}, QUANTFOLD_OK},
      {{"quantize", "model", MODEL, "output", "out", "scheme", "int8", "stats", "stats"}, QUANTFOLD_OK},
      {{"merge-stats", "stats", "stats", "output", "out"}, QUANTFOLD_OK},
      {{"inspect", "model", MODEL}, QUANTFOLD_OK},
      {{"import", "model", MODEL, "output", "ir"}, QUANTFOLD_OK},
      {{"export", "input", "ir", "output", "out"}, QUANTFOLD_OK},
      {{"quantize", "model", SAMPLES, "output", "out"}, QUANTFOLD_FAILED},
      {{"quantize", "model", MODEL, "output", "no/folder"}, QUANTFOLD_FAILED},
      {{"quantize", "model", MODEL, "output", "out", "scheme", "int8"}, QUANTFOLD_WRONG_USAGE},
  };
  for (size_t i = 0; i < count; i++)
    assert_int_equal(run(calls[i % QF_COUNT(calls)].call), calls[i % QF_COUNT(calls)].status);
}

// LeakSanitizer finds the blocks that are lost; the size of the heap also shows those that are kept. Only a
// sanitizer's allocator knows that size exactly, so other builds just count descriptors, over fewer calls.
#ifdef QF_SANITIZED
size_t __sanitizer_get_current_allocated_bytes(void);  // NOLINT(bugprone-reserved-identifier)
#define HEAP_BYTES __sanitizer_get_current_allocated_bytes()
enum { CALLS = 1000 };
#else
#define HEAP_BYTES 0
enum { CALLS = 50 };
#endif

static void a_thousand_calls_leak_nothing(void **state) {
  (void)state;
  assert_int_equal(run((Call){"calibrate", "model", MODEL, "data", WITH_SAMPLES, "output", "stats", "shard", "0/64"}),
                   QUANTFOLD_OK);
  call_quickly(20);
  size_t descriptors = count_entries("/proc/self/fd"), heap = HEAP_BYTES;
  call_quickly(CALLS);
  assert_in_range(HEAP_BYTES, 0, heap);
  assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static void *run_job(void *job) { return quantfold_job_run(job) ? job : NULL; }

static void jobs_run_at_once(void **state) {
  (void)state;
  assert_int_equal(run((Call){"quantize", "model", MODEL, "output", "alone"}), QUANTFOLD_OK);
  static const Call calls[] = {
      {"quantize", "model", MODEL, "output", "a", "threads", "3"},
      {"quantize", "model", MODEL, "output", "b", "threads", "3"},
      {"quantize", "model", MODEL, "output", "c", "scheme", "int8", "calibration", WITH_SAMPLES, "threads", "2"},
      {"quantize", "model", MODEL, "output", "d", "scheme", "int8", "calibration", WITH_SAMPLES, "threads", "1"},
      {"quantize", "model", MODEL, "output", "e", "scheme", "weight-int4", "calibration", WITH_SAMPLES, "threads", "2"},
      {"compare", "float", MODEL, "quantized", "alone", "data", WITH_SAMPLES, "html", "f", "threads", "2"},
  };
  QuantfoldJob *jobs[QF_COUNT(calls)];
  pthread_t threads[QF_COUNT(calls)];
  for (size_t i = 0; i < QF_COUNT(calls); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, run_job, jobs[i] = job_of(calls[i])), 0);
  for (size_t i = 0; i < QF_COUNT(calls); i++) pthread_join(threads[i], NULL);
  for (size_t i = 0; i < QF_COUNT(calls); i++) {
    assert_string_equal(quantfold_job_error(jobs[i]), "");
    quantfold_job_destroy(jobs[i]);
  }
  assert_same_file("a", "alone");
  assert_same_file("b", "alone");
  assert_same_file("c", "d");
}

static int enter_scratch_folder(void **state) {
  static char name[] = "job-test-XXXXXX";
  *state = mkdtemp(name);
  return !*state || chdir(name);
}

static int remove_scratch_folder(void **state) {
  DIR *listing = opendir(".");
  if (!listing) return 1;
  for (struct dirent *entry; (entry = readdir(listing));) unlink(entry->d_name);
  closedir(listing);
  return chdir("..") || rmdir(*state);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_the_first_error),         cmocka_unit_test(runs_once),
      cmocka_unit_test(stops_and_writes_nothing),      cmocka_unit_test(ignores_and_keeps_the_callers_rounding),
      cmocka_unit_test(a_thousand_calls_leak_nothing), cmocka_unit_test(jobs_run_at_once),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
