// Writes the header of a compiled model.
#include "header.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static char *in_capitals(QfArena *arena, const char *name) {
  char *capitals = qf_arena_format(arena, "%s", name);
  for (char *at = capitals; *at; at++) *at = (char)toupper(*at);
  return capitals;
}

// Nothing in a tensor's name may end its comment or continue its line.
static void add_comment_text(QfText *text, const char *words) {
  for (; *words; words++)
    qf_text_add(text, "%c", *words >= ' ' && *words <= '~' && !strchr("*?\\", *words) ? *words : '_');
}

static const char *c_type(QfArena *arena, const Port *port) {
  QfTensorType type = qf_tensor_type(port->type);
  if (type.kind == QF_ELEMENT_FLOAT && type.bits > 16) return type.bits == 32 ? "float" : "double";
  return qf_arena_format(arena, "%sint%d_t", type.kind == QF_ELEMENT_INT ? "" : "u", QF_MAX(type.bits, 8));
}

static const char *parameter_of(QfArena *arena, const Port *port) {
  return qf_arena_format(arena, "%s%d", port->is_output ? "output" : "input", port->position);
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

static void add_port(QfArena *arena, const char *name, const Port *port, QfText *text) {
  const char *prefix = in_capitals(arena, qf_arena_format(arena, "%s_%s", name, parameter_of(arena, port)));
  qf_text_add(text, "\n/* %s: \"", parameter_of(arena, port));
  add_comment_text(text, port->name);
  qf_text_add(text, "\" */\n#define %s_TYPE %s\n", prefix, c_type(arena, port));
  qf_text_add(text, "#define %s_RANK %d\n#define %s_SHAPE {", prefix, port->sizes.rank, prefix);
  for (int i = 0; i < port->sizes.rank; i++) qf_text_add(text, "%s%" PRId64, i ? ", " : "", port->sizes.shape[i]);
  qf_text_add(text, "%s}\n#define %s_COUNT %" PRId64 "\n", port->sizes.rank ? "" : "1", prefix, port->sizes.count);
  QfQuant quant, plain = {.count = 1, .scales = (double[]){1}, .zero_points = (int64_t[]){0}};
  add_quantization(text, prefix, qf_quant_of(arena, port->type, &quant) ? &quant : &plain);
}

void header_write(QfArena *arena, const Signature *signature, const Machine *machine, QfText *text) {
  const char *capitals = in_capitals(arena, signature->name);
  qf_text_add(text, "/* Written by quantfold-compile for ");
  add_comment_text(text,
                   qf_arena_format(arena, "%s, %s (%s)", machine->triple, machine->cpu, qf_isa_names[machine->isa]));
  qf_text_add(text,
              ".\n * Arrays are row-major. An element means SCALE * (element - ZERO_POINT). */\n"
              "#ifndef %s_COMPILED_H\n#define %s_COMPILED_H\n\n#include <stdint.h>\n\n#define %s_ARENA_BYTES %" PRId64
              "\n",
              capitals, capitals, capitals, signature->arena_bytes);
  QF_EACH (port, &signature->ports) add_port(arena, signature->name, port, text);
  qf_text_add(text,
              "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
              "/* `arena` is %s_ARENA_BYTES of scratch memory, aligned to 64 bytes. No two arrays may overlap. "
              "*/\nvoid %s_run(",
              capitals, signature->name);
  QF_EACH (port, &signature->ports)
    qf_text_add(text, "%s%s *%s, ", port->is_output ? "" : "const ", c_type(arena, port), parameter_of(arena, port));
  qf_text_add(text, "void *arena);\n\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
