// Recognizes a plain decoder by its ports, and feeds it.
#include "execute/plain_decoder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "execute/plan_executor.h"
#include "ir/types.h"
#include "ops/table.h"

enum { MOST_TOKENS = 1 << 16 };

typedef enum { TOKENS, MASK, POSITIONS, SEGMENTS } InputRole;

static InputRole role_of(const QfPort *port) {
  if (strcasestr(port->name, "mask")) return MASK;
  if (strcasestr(port->name, "pos")) return POSITIONS;
  return strcasestr(port->name, "type") || strcasestr(port->name, "segment") ? SEGMENTS : TOKENS;
}

// The number of tokens that the port has room for; -1 for any, and 0 if it is not one row.
static int64_t row_length(const QfDims *dims, int rank) {
  if (rank < 1 || rank > 2 || (rank == 2 && dims->sizes[0] != 1 && dims->sizes[0] != -1)) return 0;
  return dims->sizes[rank - 1];
}

static QfStatus find_tokens(const QfEntry *entry, size_t *out_tokens) {
  *out_tokens = 0;
  while (*out_tokens < entry->input_count && role_of(&entry->inputs[*out_tokens]) != TOKENS) ++*out_tokens;
  const QfPort *tokens = *out_tokens < entry->input_count ? &entry->inputs[*out_tokens] : NULL;
  int64_t length = tokens ? row_length(&tokens->dims, tokens->dims.rank) : 0;
  if (!length || length == 1 || length > MOST_TOKENS ||
      (tokens->type != QF_DTYPE_INT32 && tokens->type != QF_DTYPE_INT64))
    return qf_error("it takes no row of token ids");
  for (const QfPort *port = entry->inputs; port < entry->inputs + entry->input_count; port++)
    if (port != tokens && (role_of(port) == TOKENS || row_length(&port->dims, port->dims.rank) != length))
      return qf_error("its input '%s' is no mask or position for each token", port->name);
  return QF_OK;
}

// The widest output with a row for each token.
static void find_logits(const QfEntry *entry, QfPlainDecoder *decoder) {
  for (size_t i = 0; i < entry->output_count; i++) {
    const QfPort *port = &entry->outputs[i];
    int64_t length = row_length(&port->dims, port->dims.rank - 1);
    if (port->type != QF_DTYPE_FLOAT32 || (length != -1 && length != (int64_t)decoder->length)) continue;
    int64_t width = port->dims.sizes[port->dims.rank - 1];
    if (width <= (int64_t)decoder->width || width > INT32_MAX) continue;
    decoder->width = (size_t)width;
    decoder->logits = i;
  }
}

// Of the largest table in which the model looks rows up; 0 if it has none.
static size_t table_rows(MlirModule module) {
  QfArena arena = {0};
  QfOps ops = qf_ops_within(&arena, mlirModuleGetOperation(module));
  QfTensorType largest = {0};
  QF_EACH (op, &ops) {
    const QfOpRow *row = qf_op_row(*op);
    if (!row || !(row->traits & QF_LOOKS_UP)) continue;
    QfTensorType table = qf_type_of(qf_operand(*op, row->weights ? __builtin_ctzll(row->weights) : 0));
    if (table.rank == 2 && table.count > largest.count) largest = table;
  }
  qf_arena_free(&arena);
  return (size_t)largest.shape[0];
}

QfStatus qf_plain_decoder_find(const QfInterface *interface, MlirModule module, size_t length,
                               QfPlainDecoder *out_decoder) {
  const QfEntry *entry = interface->entries;
  *out_decoder = (QfPlainDecoder){.interface = interface};
  QF_TRY(find_tokens(entry, &out_decoder->tokens));
  const QfDims *dims = &entry->inputs[out_decoder->tokens].dims;
  out_decoder->length = row_length(dims, dims->rank) < 0 ? length : (size_t)row_length(dims, dims->rank);
  find_logits(entry, out_decoder);
  // Either side may be padded a little, but hidden states are far narrower than a vocabulary.
  size_t rows = table_rows(module), width = out_decoder->width;
  out_decoder->vocabulary = rows ? QF_MIN(rows, width) : width;
  return out_decoder->vocabulary > 1 && rows <= 2 * width ? QF_OK : qf_error("it gives no logits for each token");
}

static QfArray input_array(QfArena *arena, const QfPlainDecoder *decoder, const QfPort *port, const int32_t *tokens) {
  int32_t *values = QF_NEW(arena, int32_t, decoder->length);
  InputRole role = role_of(port);
  for (size_t i = 0; i < decoder->length; i++)
    values[i] = role == TOKENS ? tokens[i] : role == POSITIONS ? (int32_t)i : role == MASK;
  QfDims dims = {port->dims.rank, {1}};
  dims.sizes[dims.rank - 1] = (int64_t)decoder->length;
  QfArray array = qf_array_zeros(
      arena, decoder->interface->inputs.signatures[0].inputs[port - decoder->interface->entries->inputs].type, dims);
  double misfit;
  qf_dtype_convert(QF_DTYPE_INT32, values, array.type, (void *)array.data, decoder->length, &misfit);
  return array;
}

QfSample qf_plain_decoder_sample(QfArena *arena, const QfPlainDecoder *decoder, const char *name,
                                 const int32_t *tokens) {
  const QfEntry *entry = decoder->interface->entries;
  QfArray *inputs = QF_NEW(arena, QfArray, entry->input_count);
  for (size_t i = 0; i < entry->input_count; i++) inputs[i] = input_array(arena, decoder, &entry->inputs[i], tokens);
  return (QfSample){.name = name, .steps = 1, .inputs = inputs};
}

QfStatus qf_plain_decoder_run(const QfPlainDecoder *decoder, QfSession *session, const int32_t *tokens,
                              const float **out_logits) {
  QfArena arena = {0};
  QfSample sample = qf_plain_decoder_sample(&arena, decoder, "its own text", tokens);
  const QfRun *run = NULL;
  QfStatus status = qf_session_begin(session, &decoder->interface->inputs, &sample);
  if (!status) status = qf_session_next(session, NULL, &run);
  qf_arena_free(&arena);
  QF_TRY(status);
  const QfArray *logits = run ? &run->outputs[decoder->logits] : NULL;
  if (!logits || logits->type != QF_DTYPE_FLOAT32 || qf_dims_count(&logits->dims) != decoder->length * decoder->width)
    return qf_error("it gives no logits for each token");
  *out_logits = logits->data;
  return QF_OK;
}

static QfStatus compare_first_rows(const QfPlainDecoder *decoder, QfSession *session, int32_t *tokens, float *first) {
  const float *logits;
  QF_TRY(qf_plain_decoder_run(decoder, session, tokens, &logits));
  memcpy(first, logits, decoder->width * sizeof *first);
  for (size_t i = 1; i < decoder->length; i++) tokens[i] = (int32_t)(decoder->vocabulary - 1 - i % decoder->vocabulary);
  QF_TRY(qf_plain_decoder_run(decoder, session, tokens, &logits));
  double signal = 0, change = 0;
  for (size_t i = 0; i < decoder->width; i++) {
    signal += fabsf(first[i]);
    change += fabsf(first[i] - logits[i]);
  }
  return change > 0.01 * signal ? qf_error("its tokens see those that follow them, as an encoder's do") : QF_OK;
}

QfStatus qf_plain_decoder_check(const QfPlainDecoder *decoder, QfSession *session) {
  int32_t *tokens = qf_alloc(decoder->length, sizeof *tokens);
  float *first = qf_alloc(decoder->width, sizeof *first);
  QfStatus status = compare_first_rows(decoder, session, tokens, first);
  free(tokens);
  free(first);
  return status;
}
