// Quantizes a model through quantfold.h: quantize MODEL OUT [NAME VALUE]...
#include <quantfold/quantfold.h>
#include <stdio.h>

static void warn(void *stream, const char *message) { fprintf(stream, "warning: %s\n", message); }

int main(int argc, char **argv) {
  if (argc < 3) return QUANTFOLD_WRONG_USAGE;
  QuantfoldJob *job = quantfold_job_create("quantize");
  quantfold_job_set(job, "model", argv[1]);
  quantfold_job_set(job, "output", argv[2]);
  for (int i = 3; i < argc; i += 2) quantfold_job_set(job, argv[i], argv[i + 1]);
  quantfold_job_on_warning(job, warn, stderr);

  QuantfoldStatus status = quantfold_job_run(job);
  if (status) fprintf(stderr, "error: %s\n", quantfold_job_error(job));
  fputs(quantfold_job_summary(job), stdout);
  quantfold_job_destroy(job);
  return (int)status;
}
