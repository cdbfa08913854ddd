// Where a program runs.
#include "execute/place.h"

#include "execute/program_state.h"

static const struct {
  QfBackend backend;
  const char *name, *text;
} runtimes[] = {
    [QF_RUNTIME_MICRO] = {QF_BACKEND_MICRO, "micro", "on LiteRT Micro's reference kernels"},
    [QF_RUNTIME_GPU] = {QF_BACKEND_GPU, "gpu", "on the GPU accelerator"},
};

QfStatus qf_place_program(QfArena *arena, QfRunner *runner, const QfTarget *target, QfProgram *program,
                          QfPlace *out_place) {
  *out_place = (QfPlace){"litert", NULL};
  if (target->runtime == QF_RUNTIME_CPU) return QF_OK;
  QfWorker *worker;
  QfReach reach;
  QF_TRY(qf_runner_worker(runner, &worker));
  QF_TRY(
      qf_status_within(qf_worker_reach(worker, program->descriptor, runtimes[target->runtime].backend, arena, &reach),
                       "%s", program->name));
  if (reach.obstacle) {
    out_place->text = qf_arena_format(arena, "in LiteRT on the CPU, since %s", reach.obstacle);
    return QF_OK;
  }
  program->backend = runtimes[target->runtime].backend;
  out_place->name = runtimes[target->runtime].name;
  out_place->text = qf_arena_format(arena, "%s%s", reach.is_whole ? "" : "in part ", runtimes[target->runtime].text);
  return QF_OK;
}
