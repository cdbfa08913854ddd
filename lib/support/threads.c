// A pool of threads that runs the items of a loop. Idle threads sleep, since LiteRT's process needs the same cores.
#include "support/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "support/memory.h"

typedef struct {
  QfLoopBody *body;
  void *context;
  size_t count, next, running, failed_item;
  QfStatus status;
} Loop;

typedef struct {
  QfThreads *pool;
  pthread_t id;
} Worker;

struct QfThreads {
  pthread_mutex_t lock;  // Guards all below, and the loop.
  pthread_cond_t has_work, finished;
  Loop *loop;
  bool stopping;
  size_t count, started;
  Worker workers[];  // The first stands for the caller's thread.
};

static bool has_items(const Loop *loop) { return loop && loop->next < loop->count && !loop->status; }

// Called with the lock held.
static void run_items(QfThreads *pool, Loop *loop, size_t thread) {
  while (has_items(loop)) {
    size_t item = loop->next++;
    loop->running++;
    pthread_mutex_unlock(&pool->lock);
    QfStatus status = loop->body(loop->context, item, thread);
    pthread_mutex_lock(&pool->lock);
    loop->running--;
    if (!status) continue;
    bool is_first = !loop->status || item < loop->failed_item;
    loop->status = is_first ? qf_status_first(status, loop->status) : qf_status_first(loop->status, status);
    if (is_first) loop->failed_item = item;
  }
}

static void *work(void *argument) {
  Worker *worker = argument;
  QfThreads *pool = worker->pool;
  pthread_mutex_lock(&pool->lock);
  while (!pool->stopping) {
    if (has_items(pool->loop)) {
      run_items(pool, pool->loop, (size_t)(worker - pool->workers));
      pthread_cond_signal(&pool->finished);
    } else {
      pthread_cond_wait(&pool->has_work, &pool->lock);
    }
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

QfThreads *qf_threads_create(size_t count) {
  cpu_set_t cpus;
  if (!count) count = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
  QfThreads *pool = qf_alloc(1, sizeof *pool + count * sizeof(Worker));
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->has_work, NULL);
  pthread_cond_init(&pool->finished, NULL);
  pool->count = count;
  pool->started = 1;
  return pool;
}

size_t qf_threads_count(const QfThreads *threads) { return threads ? threads->count : 1; }

void qf_threads_destroy(QfThreads *threads) {
  if (!threads) return;
  pthread_mutex_lock(&threads->lock);
  threads->stopping = true;
  pthread_cond_broadcast(&threads->has_work);
  pthread_mutex_unlock(&threads->lock);
  for (size_t i = 1; i < threads->started; i++) pthread_join(threads->workers[i].id, NULL);
  pthread_cond_destroy(&threads->has_work);
  pthread_cond_destroy(&threads->finished);
  pthread_mutex_destroy(&threads->lock);
  free(threads);
}

// If the system refuses a thread, the others do its share.
static void start_workers(QfThreads *pool, size_t wanted) {
  for (; pool->started < QF_MIN(wanted, pool->count); pool->started++) {
    Worker *worker = &pool->workers[pool->started];
    worker->pool = pool;
    if (pthread_create(&worker->id, NULL, work, worker)) return;
  }
}

static size_t own_index(const QfThreads *pool) {
  for (size_t i = 1; i < pool->started; i++)
    if (pthread_equal(pool->workers[i].id, pthread_self())) return i;
  return 0;
}

QfStatus qf_parallel_for(QfThreads *threads, size_t count, QfLoopBody *body, void *context) {
  if (!threads) {
    for (size_t item = 0; item < count; item++) QF_TRY(body(context, item, 0));
    return QF_OK;
  }
  Loop loop = {.body = body, .context = context, .count = count};
  pthread_mutex_lock(&threads->lock);
  bool is_shared = !threads->loop && count > 1;
  if (is_shared) {
    start_workers(threads, count);
    threads->loop = &loop;
    pthread_cond_broadcast(&threads->has_work);
  }
  run_items(threads, &loop, own_index(threads));
  while (loop.running) pthread_cond_wait(&threads->finished, &threads->lock);
  if (is_shared) threads->loop = NULL;
  pthread_mutex_unlock(&threads->lock);
  return loop.status;
}
