// The `calibrate` command: a model and samples in, a statistics file out.
#include "calibrate/calibrate.h"

#include "commands/command.h"
#include "commands/model_file.h"
#include "commands/stats_summary.h"
#include "stats/file.h"

typedef struct {
  const char *model, *data, *output, *shard;
  int64_t threads;
  QfRunnerOptions runner;
} Options;

static const QfOption options[] = {
    QF_MODEL_ARGUMENT(Options, model, "model", "MODEL", "The float model, or a bundle"),
    QF_MODEL_ARGUMENT(Options, data, "data", "DATA",
                      "The samples: .npz, .npy, a folder of those or of pictures, or a text"),
    QF_OUTPUT_OPTION(Options, output, "STATS", "The statistics file to write"),
    QF_STRING_OPTION(Options, shard, "shard", NULL, "Take only samples I, I + N, I + 2N and so on, from 0",
                     .metavar = "I/N"),
    QF_THREADS_OPTION(Options, threads),
    QF_OPTION_GROUP_OF(Options, runner, qf_runner_options),
    {0},
};

static QfStatus measure(QfCommandRun *run, QfModelFile *model, QfShard shard, QfRunner **out_runner,
                        QfStats **out_stats) {
  const Options *given = run->options;
  QF_TRY(qf_model_file_import(model));
  QfThreads *threads = qf_threads_create((size_t)given->threads);
  QfRunnerSetup setup = {.options = &given->runner,
                         .data = given->data,
                         .model_name = given->model,
                         .module = model->module,
                         .tokenizer = model->tokenizer,
                         .threads = qf_threads_count(threads),
                         .console = run->console};
  qf_threads_destroy(threads);
  QF_TRY(qf_runner_open(&setup, out_runner));
  QfCalibration calibration = {given->model, model->module, &model->file, qf_model_file_fingerprint(model), shard};
  return qf_calibrate(*out_runner, &calibration, out_stats);
}

static QfStatus run_calibrate(QfCommandRun *run) {
  const Options *given = run->options;
  QfShard shard = {0};
  if (given->shard) QF_TRY(qf_status_within(qf_shard_parse(given->shard, &shard), "--shard"));
  QfModelFile model = {0};
  QfOutput *output = NULL;
  QfStats *stats = NULL;
  QfRunner *runner = NULL;
  QfSampleAccount account;
  QfStatus status = qf_model_file_open(given->model, &model);
  if (!status) status = qf_output_open(given->output, &output);
  if (!status) status = measure(run, &model, shard, &runner, &stats);
  if (!status) status = qf_runner_account(runner, &account);
  if (!status) status = qf_stats_write(stats, output);
  if (!status) status = qf_output_commit(output);
  if (!status) {
    account.count = qf_stats_coverage(stats)->samples;  // A shard uses only some.
    qf_summarize_stats(run, stats, given->output, &account);
  }
  qf_runner_close(runner);
  qf_stats_destroy(stats);
  qf_output_close(output);
  qf_model_file_close(&model);
  return status;
}

const QfCommand qf_calibrate_command = {
    .name = "calibrate",
    .summary = "Measure a float model's tensors on samples",
    .description =
        "Runs the model in LiteRT and writes the statistics that `quantize --stats` takes. The file is the same for "
        "any "
        "order of the samples and any number of threads.",
    .options = options,
    .options_size = sizeof(Options),
    .run = run_calibrate,
};
