// Describes a model's inputs and outputs in C.
#include "ir/c_header.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

// Nothing may end the comment, or continue its line with a backslash or a trigraph.
void qf_c_add_comment_text(QfText *text, const char *words) {
  for (; *words; words++)
    qf_text_add(text, "%c", *words >= ' ' && *words <= '~' && !strchr("*?\\", *words) ? *words : '_');
}

char *qf_c_capitals(QfArena *arena, const char *identifier) {
  char *capitals = qf_arena_format(arena, "%s", identifier);
  for (char *at = capitals; *at; at++) *at = (char)toupper(*at);
  return capitals;
}

const char *qf_c_type(QfArena *arena, MlirType type) {
  QfTensorType tensor = qf_tensor_type(type);
  if (tensor.kind == QF_ELEMENT_OTHER) return NULL;
  if (tensor.kind == QF_ELEMENT_FLOAT && tensor.bits > 16) return tensor.bits == 32 ? "float" : "double";
  return qf_arena_format(arena, "%sint%d_t", tensor.kind == QF_ELEMENT_INT ? "" : "u", QF_MAX(tensor.bits, 8));
}

// One number, or a list in braces.
static void add_quantization(QfText *text, const char *prefix, const QfQuant *quant) {
  bool is_list = quant->count > 1;
  if (is_list) qf_text_add(text, "#define %s_CHANNEL_AXIS %d\n", prefix, quant->axis);
  qf_text_add(text, "#define %s_SCALE %s", prefix, is_list ? "{" : "");
  for (size_t i = 0; i < quant->count; i++) qf_text_add(text, "%s%#.9gf", i ? ", " : "", (float)quant->scales[i]);
  qf_text_add(text, "%s\n#define %s_ZERO_POINT %s", is_list ? "}" : "", prefix, is_list ? "{" : "(");
  for (size_t i = 0; i < quant->count; i++) qf_text_add(text, "%s%" PRId64, i ? ", " : "", quant->zero_points[i]);
  qf_text_add(text, "%s\n", is_list ? "}" : ")");
}

static void add_shape(QfText *text, const char *prefix, const QfTensorType *sizes) {
  uint64_t count = 1;
  qf_text_add(text, "#define %s_RANK %d\n#define %s_SHAPE {", prefix, QF_MAX(sizes->rank, 0), prefix);
  for (int i = 0; i < sizes->rank; i++) {
    int64_t size = sizes->shape[i] < 0 ? 1 : sizes->shape[i];
    qf_text_add(text, "%s%" PRId64, i ? ", " : "", size);
    count *= (uint64_t)size;
  }
  qf_text_add(text, "%s}\n#define %s_COUNT %" PRIu64 "\n", sizes->rank > 0 ? "" : "1", prefix, count);
}

void qf_c_add_port(QfArena *arena, const QfCPort *port, QfText *text) {
  const char *prefix = qf_c_capitals(arena, qf_arena_format(arena, "%s_%s", port->model, port->role));
  qf_text_add(text, "\n/* %s: \"", port->role);
  qf_c_add_comment_text(text, port->name);
  qf_text_add(text, "\" */\n");
  const char *type = qf_c_type(arena, port->type);
  if (type) qf_text_add(text, "#define %s_TYPE %s\n", prefix, type);
  add_shape(text, prefix, &port->sizes);
  QfQuant quant, plain = {.count = 1, .scales = (double[]){1}, .zero_points = (int64_t[]){0}};
  add_quantization(text, prefix, qf_quant_of(arena, port->type, &quant) ? &quant : &plain);
}
