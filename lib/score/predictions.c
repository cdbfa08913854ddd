// Reads an output as predictions: rows of scores, one for each class or token.
#include "score/predictions.h"

#include <string.h>

void qf_scores_read(QfScores *scores, const QfRun *run, size_t output) {
  const QfArray *array = &run->outputs[output];
  const QfPort *port = &run->entry->outputs[output];
  scores->count = port->is_supported ? qf_dims_count(&array->dims) : 0;
  scores->classes = array->dims.rank && scores->count ? (size_t)array->dims.sizes[array->dims.rank - 1] : 1;
  scores->rows = scores->count / scores->classes;
  if (!scores->count) return;
  if (scores->count > scores->capacity) {
    scores->capacity = scores->count;
    scores->values = qf_realloc(scores->values, scores->capacity, sizeof(float));
  }
  qf_port_decode(port, array, scores->values);
}

int64_t qf_token_at(const QfArray *tokens, size_t position) {
  return tokens->type == QF_DTYPE_INT64 ? ((const int64_t *)tokens->data)[position]
                                        : ((const int32_t *)tokens->data)[position];
}

// Masks and segment ids hold only 0 and 1, and positions count upwards.
static bool could_be_tokens(const QfArray *array, const QfScores *scores) {
  if (array->type != QF_DTYPE_INT32 && array->type != QF_DTYPE_INT64) return false;
  if (qf_dims_count(&array->dims) != scores->rows) return false;
  bool is_mask = true, counts_up = true;
  for (size_t i = 0; i < scores->rows; i++) {
    int64_t token = qf_token_at(array, i);
    if (token < 0 || (uint64_t)token >= scores->classes) return false;
    is_mask &= token <= 1;
    counts_up &= token == (int64_t)i;
  }
  return !is_mask && !counts_up;
}

const QfArray *qf_tokens_behind(const QfScores *scores, const QfRun *run, size_t output, const QfModelInputs *inputs,
                                const QfSample *sample) {
  const QfDims *dims = &run->outputs[output].dims;
  if (dims->rank != 3 || dims->sizes[0] != 1 || scores->rows < 2 || sample->is_sequence) return NULL;
  for (size_t i = 0; i < inputs->signatures[sample->signature].input_count; i++) {
    if (could_be_tokens(&sample->inputs[i], scores)) return &sample->inputs[i];
  }
  return NULL;
}

static const QfEntry *find_entry(const QfInterface *interface, const char *name) {
  for (size_t i = 0; i < interface->entry_count; i++) {
    if (interface->entry_count == 1 || strcmp(interface->entries[i].name, name) == 0) return &interface->entries[i];
  }
  return NULL;
}

// Other tools rename the tensors of a model that has no signature, but keep their order.
static size_t find_output(const QfEntry *entry, const char *name, size_t position) {
  if (strcmp(entry->outputs[position].name, name) == 0) return position;
  for (size_t i = 0; i < entry->output_count; i++) {
    if (strcmp(entry->outputs[i].name, name) == 0) return i;
  }
  return position;
}

QfStatus qf_match_outputs(QfArena *arena, const QfInterface *original, const QfInterface *other,
                          size_t ***out_positions) {
  size_t **positions = *out_positions = QF_NEW(arena, size_t *, original->entry_count);
  for (size_t e = 0; e < original->entry_count; e++) {
    const QfEntry *entry = &original->entries[e], *twin = find_entry(other, entry->name);
    if (!twin || original->entry_count != other->entry_count) return qf_error("their signatures differ");
    if (twin->input_count != entry->input_count || twin->output_count != entry->output_count) {
      return qf_error("one has %zu inputs and %zu outputs, the other %zu and %zu", entry->input_count,
                      entry->output_count, twin->input_count, twin->output_count);
    }
    positions[e] = QF_NEW(arena, size_t, entry->output_count);
    for (size_t i = 0; i < entry->output_count; i++) positions[e][i] = find_output(twin, entry->outputs[i].name, i);
  }
  return QF_OK;
}

QfStatus qf_next_runs(QfSession *const sessions[2], const QfObserver *observers, const QfRun *out_runs[2]) {
  for (int side = 0; side < 2; side++) {
    QF_TRY(qf_session_next(sessions[side], observers ? &observers[side] : NULL, &out_runs[side]));
  }
  if (!out_runs[0] != !out_runs[1]) return qf_error("one of the two models keeps state between runs, and one does not");
  return QF_OK;
}
