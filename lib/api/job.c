// quantfold.h, on top of the commands' descriptors.
#include <fenv.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "commands/command.h"
#include "quantfold/quantfold.h"
#include "score/metric.h"
#include "support/streams.h"
#include "support/version.h"

struct QuantfoldJob {
  const QfCommand *command;
  QfOptionList options;
  void *values;
  QfCommandRun run;
  bool has_run;
  QfConsole console;
  QuantfoldWarningCallback *on_warning;
  QuantfoldProgressCallback *on_progress;
  QuantfoldMetricCallback *on_metric;
  void *warning_user, *progress_user, *metric_user;
  QfMetric metric;
  atomic_bool stops;
  QuantfoldStatus status;
  QfText error, json;
};

// The caller's locale and floating-point mode. The work runs under the command's, or a decimal comma or a flush to zero
// would change its results.
typedef struct {
  locale_t locale;
  fenv_t floats;
} Host;

static Host leave_host(void) {
  Host host = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL))};
  fegetenv(&host.floats);
  fesetenv(FE_DFL_ENV);
  return host;
}

static void return_to_host(const Host *host) {
  fesetenv(&host->floats);
  freelocale(uselocale(host->locale));
}

static QuantfoldStatus record(QuantfoldJob *job, QfStatus status) {
  if (status) {
    job->status = (QuantfoldStatus)status->kind;
    qf_text_add_message(&job->error, status->message);
  }
  qf_status_free(status);
  return job->status;
}

static void warn(void *user, const char *message) {
  const QuantfoldJob *job = user;
  if (job->on_warning) job->on_warning(job->warning_user, message);
}

static bool progress(void *user, const char *label, int64_t done, int64_t total) {
  QuantfoldJob *job = user;
  if (job->on_progress) job->on_progress(job->progress_user, label, done, total);
  return !atomic_load(&job->stops);
}

const char *quantfold_version(void) { return QF_VERSION_TEXT; }

QuantfoldJob *quantfold_job_create(const char *command) {
  QuantfoldJob *job = qf_alloc(1, sizeof *job);
  job->command = command ? qf_command_find(command) : NULL;
  if (!job->command) {
    record(job, qf_usage_error("there is no command '%s'", command ? command : ""));
    return job;
  }
  Host host = leave_host();
  job->options = qf_options_flatten(&job->run.arena, job->command->options);
  job->run.options = job->values = qf_command_options(&job->run.arena, job->command);
  return_to_host(&host);
  job->console = (QfConsole){.warn = warn, .progress = progress, .user = job};
  job->run.console = &job->console;
  job->run.wants_json = job->command->has_json;
  return job;
}

void quantfold_job_destroy(QuantfoldJob *job) {
  if (!job) return;
  qf_command_run_free(&job->run);
  qf_text_free(&job->error);
  qf_text_free(&job->json);
  free(job);
}

static QfStatus set(QuantfoldJob *job, const char *name, const char *value) {
  const QfOption *option = qf_options_find(&job->options, name);
  if (!option) return qf_usage_error("%s has no option --%s", job->command->name, name);
  const char *label = qf_option_label(&job->run.arena, option);
  if (!value) return qf_usage_error("%s needs a value", label);
  return qf_status_within(qf_option_set(&job->run.arena, option, job->values, value), "%s", label);
}

QuantfoldStatus quantfold_job_set(QuantfoldJob *job, const char *name, const char *value) {
  if (job->status) return job->status;
  Host host = leave_host();
  record(job, set(job, name ? name : "", value));
  return_to_host(&host);
  return job->status;
}

void quantfold_job_on_warning(QuantfoldJob *job, QuantfoldWarningCallback *callback, void *user) {
  job->on_warning = callback;
  job->warning_user = user;
}

void quantfold_job_on_progress(QuantfoldJob *job, QuantfoldProgressCallback *callback, void *user) {
  job->on_progress = callback;
  job->progress_user = user;
}

static QfStatus measure(void *context, const QfKeptOutput *kept, size_t count, double *out_value) {
  QuantfoldJob *job = context;
  QuantfoldOutput *outputs = qf_alloc(count + 1, sizeof *outputs);
  for (size_t i = 0; i < count; i++) {
    outputs[i] = (QuantfoldOutput){(int64_t)kept[i].sample, kept[i].signature,  kept[i].name,  !kept[i].is_real,
                                   kept[i].dims.rank,       kept[i].dims.sizes, kept[i].values};
  }
  *out_value = job->on_metric(job->metric_user, outputs, (int64_t)count);
  free(outputs);
  return atomic_load(&job->stops) ? qf_interrupted_error() : QF_OK;
}

QuantfoldStatus quantfold_job_set_metric(QuantfoldJob *job, QuantfoldMetricCallback *callback, void *user,
                                         double max_drop) {
  if (job->status) return job->status;
  if (!job->command->takes_metric) return record(job, qf_usage_error("%s takes no metric", job->command->name));
  job->on_metric = callback;
  job->metric_user = user;
  job->metric = (QfMetric){measure, job, max_drop};
  job->run.metric = callback ? &job->metric : NULL;
  return QUANTFOLD_OK;
}

static QfStatus run(QuantfoldJob *job) {
  if (job->has_run) return qf_usage_error("this job has run; create another");
  job->has_run = true;
  if (atomic_load(&job->stops)) return qf_interrupted_error();
  qf_reserve_standard_streams();
  QfStatus status = qf_command_run(job->command, &job->run);
  if (job->run.json) qf_json_add_report(&job->json, job->run.json);
  return status;
}

QuantfoldStatus quantfold_job_run(QuantfoldJob *job) {
  if (job->status) return job->status;
  Host host = leave_host();
  record(job, run(job));
  return_to_host(&host);
  return job->status;
}

void quantfold_job_stop(QuantfoldJob *job) { atomic_store(&job->stops, true); }

const char *quantfold_job_error(const QuantfoldJob *job) { return qf_text_string(&job->error); }

const char *quantfold_job_summary(const QuantfoldJob *job) { return qf_text_string(&job->run.text); }

const char *quantfold_job_json(const QuantfoldJob *job) { return qf_text_string(&job->json); }
