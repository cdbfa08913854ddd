// Feeds a window of tokens to a model with prefill and decode signatures, and fills in positions, mask and caches.
#include "execute/language_model.h"

#include <string.h>

#include "execute/plan_executor.h"

// Added to the attention scores. It is finite, as in the clients, so that no sum of masks is undefined.
static const float hidden_score = -1e30f;
// We allocate these inputs, on the word of the model's file alone.
static const double max_elements = 2e9;

typedef struct {
  size_t input, output;
} CachePorts;

typedef struct QfTokenEntry {
  size_t number;
  const QfEntry *entry;
  const QfPort *tokens, *positions, *mask;  // The mask may be NULL.
  size_t length;
  CachePorts *caches;  // In the order of decode's inputs.
} TokenEntry;

struct QfLanguageModel {
  QF_VEC(const QfPort *) caches;
  TokenEntry decode;
  QF_VEC(TokenEntry) prefills;
};

static const QfPort *find_port(const QfPort *ports, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++) {
    if (!strcmp(ports[i].name, name))
      return ports[i].is_supported && qf_dims_count(&ports[i].dims) != SIZE_MAX ? &ports[i] : NULL;
  }
  return NULL;
}

static const QfPort *find_input(const QfEntry *entry, const char *name) {
  return find_port(entry->inputs, entry->input_count, name);
}

static const QfPort *find_output(const QfEntry *entry, const char *name) {
  return find_port(entry->outputs, entry->output_count, name);
}

static size_t mask_width(const QfPort *mask) {
  return mask->dims.rank ? (size_t)mask->dims.sizes[mask->dims.rank - 1] : 1;
}

static bool read_token_entry(QfArena *arena, const QfLanguageModel *model, const QfInterface *interface, size_t number,
                             TokenEntry *out) {
  const QfEntry *entry = &interface->entries[number];
  *out = (TokenEntry){number,
                      entry,
                      find_input(entry, "tokens"),
                      find_input(entry, "input_pos"),
                      find_input(entry, "mask"),
                      0,
                      QF_NEW(arena, CachePorts, model->caches.count)};
  if (!out->tokens || !out->positions || out->tokens->type != QF_DTYPE_INT32 || out->positions->type != QF_DTYPE_INT32)
    return false;
  out->length = qf_dims_count(&out->tokens->dims);
  if (!out->length || qf_dims_count(&out->positions->dims) != out->length) return false;
  if (out->mask && ((out->mask->type != QF_DTYPE_FLOAT32 && out->mask->type != QF_DTYPE_BOOL) ||
                    qf_dims_count(&out->mask->dims) != out->length * mask_width(out->mask))) {
    return false;
  }
  if (out->mask && (!model->decode.mask || mask_width(out->mask) != mask_width(model->decode.mask))) return false;
  for (size_t i = 0; i < model->caches.count; i++) {
    const QfPort *cache = model->caches.items[i], *input = find_input(entry, cache->name),
                 *output = find_output(entry, cache->name);
    if (!input || !output) return false;
    out->caches[i] = (CachePorts){(size_t)(input - entry->inputs), (size_t)(output - entry->outputs)};
  }
  return entry->input_count == model->caches.count + (out->mask ? 3 : 2);
}

const QfLanguageModel *qf_language_model_find(QfArena *arena, const QfInterface *interface) {
  size_t number = 0;
  while (number < interface->entry_count && strcmp(interface->entries[number].name, "decode") != 0) number++;
  if (number == interface->entry_count) return NULL;
  const QfEntry *decode = &interface->entries[number];
  QfLanguageModel *model = QF_NEW(arena, QfLanguageModel, 1);
  for (size_t i = 0; i < decode->input_count; i++) {
    const char *name = decode->inputs[i].name;
    if (find_input(decode, name) && find_output(decode, name)) QF_PUSH(arena, &model->caches, &decode->inputs[i]);
  }
  if (!read_token_entry(arena, model, interface, number, &model->decode) || model->decode.length != 1) return NULL;
  for (size_t i = 0; i < interface->entry_count; i++) {
    TokenEntry prefill;
    if (strncmp(interface->entries[i].name, "prefill", strlen("prefill")) != 0) continue;
    if (read_token_entry(arena, model, interface, i, &prefill)) QF_PUSH(arena, &model->prefills, prefill);
  }
  return model;
}

size_t qf_language_model_shortest_prefill(const QfLanguageModel *model) {
  size_t shortest = model->prefills.count ? SIZE_MAX : 1;
  QF_EACH (prefill, &model->prefills) shortest = QF_MIN(shortest, prefill->length);
  return shortest;
}

size_t qf_language_model_vocabulary(const QfLanguageModel *model) {
  const QfPort *logits = find_output(model->decode.entry, "logits");
  return logits ? qf_dims_count(&logits->dims) : 0;
}

size_t qf_language_model_capacity(const QfLanguageModel *model) {
  return model->decode.mask ? mask_width(model->decode.mask) : SIZE_MAX;
}

// An embedding lookup need not check its ids.
static QfStatus check_ids(const QfLanguageModel *model, const int32_t *tokens, size_t count) {
  size_t vocabulary = qf_language_model_vocabulary(model) ? qf_language_model_vocabulary(model) : INT32_MAX;
  for (size_t i = 0; i < count; i++) {
    if (tokens[i] < 0 || (size_t)tokens[i] >= vocabulary)
      return qf_error("token id %d is not among the model's %zu", tokens[i], vocabulary);
  }
  return QF_OK;
}

static QfStatus check_sizes(const QfLanguageModel *model, size_t tokens) {
  size_t capacity = qf_language_model_capacity(model);
  if (tokens > capacity) return qf_error("a window has %zu tokens, but the model's cache holds %zu", tokens, capacity);
  if (tokens < 2) return qf_error("a window needs at least two tokens");
  double elements = model->decode.mask ? (double)tokens * (double)capacity : 0;
  QF_EACH (cache, &model->caches) elements += (double)qf_dims_count(&(*cache)->dims);
  return elements <= max_elements
             ? QF_OK
             : qf_error("the model's caches and mask have %g elements; the limit is %g", elements, max_elements);
}

QfStatus qf_token_window_begin(QfArena *arena, const QfLanguageModel *model, const QfArray *tokens, size_t stride,
                               QfTokenWindow *out_window) {
  size_t count = qf_dims_count(&tokens->dims);
  QF_TRY(check_sizes(model, count));
  QF_TRY(check_ids(model, tokens->data, count));
  stride = QF_MIN(QF_MAX(stride, 1), count - 1);
  *out_window = (QfTokenWindow){
      model, tokens->data, count, stride, 0, stride - 1, QF_NEW(arena, QfArray, model->caches.count), false};
  for (size_t i = 0; i < model->caches.count; i++) {
    out_window->caches[i] = qf_array_zeros(arena, model->caches.items[i]->type, model->caches.items[i]->dims);
  }
  return QF_OK;
}

// Padding would be measured like real tokens, so what no prefill fits goes through decode.
static const TokenEntry *longest_fit(const QfLanguageModel *model, size_t tokens) {
  const TokenEntry *best = &model->decode;
  QF_EACH (prefill, &model->prefills) {
    if (prefill->length <= tokens && prefill->length > best->length) best = prefill;
  }
  return best;
}

static void *add_input(QfArena *arena, QfWindowRun *run, const QfPort *port) {
  QfArray *input = &run->inputs[port - run->feed->entry->inputs];
  *input = qf_array_zeros(arena, port->type, port->dims);
  return (void *)input->data;
}

static void fill_mask(void *mask, const TokenEntry *feed, size_t first) {
  size_t width = mask_width(feed->mask);
  for (size_t i = 0; i < feed->length * width; i++) {
    bool visible = i % width <= first + i / width;
    if (feed->mask->type == QF_DTYPE_BOOL) {
      ((bool *)mask)[i] = visible;
    } else {
      ((float *)mask)[i] = visible ? 0 : hidden_score;
    }
  }
}

bool qf_token_window_next(QfTokenWindow *window, QfArena *arena, QfWindowRun *out_run) {
  bool filling = window->filled < window->count;
  if (!filling && window->scored + 1 >= window->count) return false;
  const TokenEntry *feed = filling && !window->only_decodes ? longest_fit(window->model, window->count - window->filled)
                                                            : &window->model->decode;
  size_t first = filling ? window->filled : window->scored;
  *(filling ? &window->filled : &window->scored) += filling ? feed->length : window->stride;
  *out_run =
      (QfWindowRun){feed->number, QF_NEW(arena, QfArray, feed->entry->input_count),
                    QF_NEW(arena, bool, feed->entry->output_count), filling ? -1 : window->tokens[first + 1], feed};
  memcpy(add_input(arena, out_run, feed->tokens), window->tokens + first, feed->length * sizeof(int32_t));
  int32_t *positions = add_input(arena, out_run, feed->positions);
  for (size_t i = 0; i < feed->length; i++) positions[i] = (int32_t)(first + i);
  if (feed->mask) fill_mask(add_input(arena, out_run, feed->mask), feed, first);
  for (size_t i = 0; i < window->model->caches.count; i++) {
    out_run->inputs[feed->caches[i].input] = window->caches[i];
    out_run->unwanted[feed->caches[i].output] = !filling;
  }
  return true;
}

QfStatus qf_token_window_take_outputs(QfTokenWindow *window, const QfWindowRun *run, QfArray *outputs) {
  for (size_t i = 0; run->next_token < 0 && i < window->model->caches.count; i++) {
    QfArray *cache = &window->caches[i], *output = &outputs[run->feed->caches[i].output];
    if (qf_array_size(output) != qf_array_size(cache)) {
      return qf_error("the model returns cache '%s' in another size than it takes",
                      window->model->caches.items[i]->name);
    }
    memmove((void *)cache->data, output->data, qf_array_size(cache));
    output->dims = (QfDims){.rank = 1};
  }
  return QF_OK;
}
