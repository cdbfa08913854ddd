// Writes the header of a compiled model.
#include "header.h"

#include <inttypes.h>

#include "ir/c_header.h"

static const char *parameter_of(QfArena *arena, const Port *port) {
  return qf_arena_format(arena, "%s%d", port->is_output ? "output" : "input", port->position);
}

void header_write(QfArena *arena, const Signature *signature, const Machine *machine, QfText *text) {
  const char *capitals = qf_c_capitals(arena, signature->name);
  qf_text_add(text, "/* Written by quantfold-compile for ");
  qf_c_add_comment_text(
      text, qf_arena_format(arena, "%s, %s (%s)", machine->triple, machine->cpu, qf_isa_names[machine->isa]));
  qf_text_add(text,
              ".\n * Arrays are row-major. An element means SCALE * (element - ZERO_POINT). */\n"
              "#ifndef %s_COMPILED_H\n#define %s_COMPILED_H\n\n#include <stdint.h>\n\n#define %s_ARENA_BYTES %" PRId64
              "\n",
              capitals, capitals, capitals, signature->arena_bytes);
  QF_EACH (port, &signature->ports)
    qf_c_add_port(arena, &(QfCPort){signature->name, parameter_of(arena, port), port->name, port->type, port->sizes},
                  text);
  qf_text_add(text,
              "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
              "/* `arena` is %s_ARENA_BYTES of scratch memory, aligned to 64 bytes. No two arrays may overlap. "
              "*/\nvoid %s_run(",
              capitals, signature->name);
  QF_EACH (port, &signature->ports)
    qf_text_add(text, "%s%s *%s, ", port->is_output ? "" : "const ", qf_c_type(arena, port->type),
                parameter_of(arena, port));
  qf_text_add(text, "void *arena);\n\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
