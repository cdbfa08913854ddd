// Lets a language model write text: each piece starts from a random token, and goes on as the model's logits say.
#include "execute/self_samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "execute/language_model.h"
#include "execute/plain_decoder.h"
#include "execute/token_source.h"

// One job of a plain decoder. Its first few runs are half empty, so fewer windows would waste more.
enum { WINDOWS_PER_JOB = 8 };
// A plain decoder starts another piece of text after this many runs.
enum { RUNS_PER_PIECE = 1 };

typedef struct {
  const QfAuthor *author;
  QfPlainDecoder decoder;  // Has no interface if the model has caches.
  size_t vocabulary, windows, length;
  int32_t *text;  // All windows. Each job writes its own.
} Writing;

// The numbers depend on the job alone, and not on the thread that it runs on.
typedef struct {
  uint64_t job, drawn;
} Dice;

static double draw_fraction(Dice *dice) {
  dice->drawn++;
  return (double)(XXH3_64bits(dice, sizeof *dice) >> 11) * 0x1p-53;
}

static int32_t draw_any_token(const Writing *writing, Dice *dice) {
  return (int32_t)(draw_fraction(dice) * (double)writing->vocabulary);
}

static QfStatus draw_token(const Writing *writing, Dice *dice, const float *logits, int32_t *out_token) {
  float largest = -INFINITY;
  double total = 0;
  for (size_t i = 0; i < writing->vocabulary; i++) largest = logits[i] > largest ? logits[i] : largest;
  for (size_t i = 0; i < writing->vocabulary; i++) total += expf(logits[i] - largest);
  if (!isfinite(total)) return qf_error("its logits are not finite");
  double left = draw_fraction(dice) * total;
  size_t token = 0;
  for (; token + 1 < writing->vocabulary; token++) {
    left -= expf(logits[token] - largest);
    if (left < 0) break;
  }
  *out_token = (int32_t)token;
  return QF_OK;
}

static const float *logits_of(const Writing *writing, const QfRun *run) {
  for (size_t i = 0; run && i < run->entry->output_count; i++) {
    const QfArray *output = &run->outputs[i];
    if (!strcmp(run->entry->outputs[i].name, "logits") && output->type == QF_DTYPE_FLOAT32 &&
        qf_dims_count(&output->dims) == writing->vocabulary)
      return output->data;
  }
  return NULL;
}

// With caches, a job is one window, and a run gives one token.
static QfStatus write_with_caches(void *context, const QfSampleVisit *visit) {
  const Writing *writing = context;
  Dice dice = {visit->position, 0};
  int32_t *tokens = writing->text + visit->position * writing->length, start = writing->author->start;
  size_t given = start < 0 ? 1 : 2;
  tokens[0] = start;
  tokens[given - 1] = draw_any_token(writing, &dice);
  QfSample sample = qf_token_window(QF_SELF_SAMPLES, &(QfArray){0}, tokens, writing->length);
  QF_TRY(qf_session_begin(visit->sessions[0], &qf_token_inputs, &sample));
  for (size_t next = 1; next < writing->length; next++) {
    const QfRun *run;
    QF_TRY(qf_session_next(visit->sessions[0], NULL, &run));
    const float *logits = logits_of(writing, run);
    if (!logits) return qf_error("its decode signature gives no float logits");
    if (next >= given) QF_TRY(draw_token(writing, &dice, logits, &tokens[next]));
  }
  return QF_OK;
}

// A plain decoder goes through its whole window for each token. So a window holds several pieces of text, the oldest
// first, and each run adds a token to all of them. The oldest leaves when there is no more room.
typedef struct {
  int32_t *window, *grown;
  size_t *lengths;
  size_t pieces, used;
} Draft;

static QfStatus grow_pieces(const Writing *writing, QfSession *session, Dice *dice, Draft *draft) {
  const float *logits;
  QF_TRY(qf_plain_decoder_run(&writing->decoder, session, draft->window, &logits));
  for (size_t piece = 0, from = 0; piece < draft->pieces; from += draft->lengths[piece++]++) {
    size_t end = from + draft->lengths[piece];
    memcpy(draft->grown + from + piece, draft->window + from, draft->lengths[piece] * sizeof(int32_t));
    QF_TRY(draw_token(writing, dice, logits + (end - 1) * writing->decoder.width, &draft->grown[end + piece]));
  }
  draft->used += draft->pieces;
  return QF_OK;
}

// Moves the oldest pieces from the grown ones to `out`, and the others to the window. Returns how many tokens left.
static size_t make_room(const Writing *writing, Draft *draft, int32_t *out) {
  size_t pieces = 0, tokens = 0;
  while (draft->used - tokens >= writing->length) tokens += draft->lengths[pieces++];
  draft->pieces -= pieces;
  draft->used -= tokens;
  memmove(draft->lengths, draft->lengths + pieces, draft->pieces * sizeof *draft->lengths);
  memcpy(out, draft->grown, tokens * sizeof *out);
  memcpy(draft->window, draft->grown + tokens, draft->used * sizeof *out);
  return tokens;
}

// `out` has room for `count` tokens and a window.
static QfStatus write_pieces(const Writing *writing, const QfSampleVisit *visit, Draft *draft, int32_t *out,
                             size_t count) {
  Dice dice = {visit->position, 0};
  size_t done = 0;
  for (size_t runs = 0; done + draft->used < count; runs++) {
    if (runs % RUNS_PER_PIECE == 0 || !draft->pieces) {
      draft->window[draft->used++] = draw_any_token(writing, &dice);
      draft->lengths[draft->pieces++] = 1;
    }
    QF_TRY(grow_pieces(writing, visit->sessions[0], &dice, draft));
    done += make_room(writing, draft, out + done);
  }
  memcpy(out + done, draft->window, draft->used * sizeof *out);
  return QF_OK;
}

static QfStatus write_plainly(void *context, const QfSampleVisit *visit) {
  const Writing *writing = context;
  size_t first = visit->position * WINDOWS_PER_JOB, length = writing->length;
  size_t count = QF_MIN(writing->windows - first, WINDOWS_PER_JOB) * length;
  if (!first) QF_TRY(qf_plain_decoder_check(&writing->decoder, visit->sessions[0]));
  QfArena arena = {0};
  Draft draft = {QF_NEW(&arena, int32_t, length), QF_NEW(&arena, int32_t, 2 * length), QF_NEW(&arena, size_t, length),
                 0, 0};
  int32_t *tokens = QF_NEW(&arena, int32_t, count + length);
  QfStatus status = write_pieces(writing, visit, &draft, tokens, count);
  memcpy(writing->text + first * length, tokens, count * sizeof *tokens);
  qf_arena_free(&arena);
  return status;
}

// The first `count` windows of the text, which it copies.
static QfSampleList *list_windows(const Writing *writing, size_t count) {
  QfSampleList *list = qf_sample_list_create(QF_SELF_SAMPLES, count);
  QfArena *arena = &list->source.arena;
  for (size_t i = 0; i < count; i++) {
    const char *name = qf_arena_format(arena, QF_SELF_SAMPLES ", window %zu", i);
    const int32_t *tokens = qf_arena_copy(arena, writing->text + i * writing->length, writing->length * sizeof *tokens);
    list->samples[i] =
        writing->decoder.interface ? qf_plain_decoder_sample(arena, &writing->decoder, name, tokens)
                                   : qf_token_window(name, QF_NEW(arena, QfArray, 1), tokens, writing->length);
  }
  return list;
}

static QfStatus plan_writing(const QfAuthor *author, Writing *writing) {
  *writing = (Writing){author, .windows = author->windows, .length = author->window_tokens};
  const QfInterface *interface = qf_program_interface(author->program);
  if (qf_runner_inputs(author->runner) == &qf_token_inputs) {
    QfArena arena = {0};
    const QfLanguageModel *model = qf_language_model_find(&arena, interface);
    writing->vocabulary = model ? qf_language_model_vocabulary(model) : 0;
    writing->length = model ? QF_MIN(writing->length, qf_language_model_capacity(model)) : 0;
    qf_arena_free(&arena);
    return writing->vocabulary && writing->length > 1 ? QF_OK : qf_error("its decode signature gives no logits");
  }
  QF_TRY(qf_plain_decoder_find(interface, author->module, author->window_tokens, &writing->decoder));
  writing->vocabulary = writing->decoder.vocabulary;
  writing->length = writing->decoder.length;
  // A model with a window of its own writes as many tokens in all.
  writing->windows = (author->windows * author->window_tokens + writing->length - 1) / writing->length;
  return QF_OK;
}

QfStatus qf_write_samples(const QfAuthor *author, QfSampleSource **out_source) {
  Writing writing;
  QF_TRY(plan_writing(author, &writing));
  writing.text = qf_alloc(writing.windows * writing.length, sizeof *writing.text);
  bool is_plain = writing.decoder.interface;
  // Each job is a sample of zeros, which only starts its session.
  QfSampleList *jobs =
      list_windows(&writing, is_plain ? (writing.windows + WINDOWS_PER_JOB - 1) / WINDOWS_PER_JOB : writing.windows);
  QfSampleLoop loop = {.label = "Writing samples",
                       .programs = &author->program,
                       .program_count = 1,
                       .source = &jobs->source,
                       .visit = is_plain ? write_plainly : write_with_caches,
                       .context = &writing,
                       .only_decodes = true};
  QfStatus status = qf_runner_for_each(author->runner, &loop);
  jobs->source.close(&jobs->source);
  if (!status) *out_source = &list_windows(&writing, writing.windows)->source;
  free(writing.text);
  return status;
}
