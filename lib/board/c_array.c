// Writes a model as a C array, and the header that describes it.
#include "board/c_array.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "board/micro_kernels.h"
#include "ir/c_header.h"
#include "ir/ports.h"
#include "ir/tensors.h"

enum { BYTES_PER_LINE = 16, LINES_PER_WRITE = 512, CHARACTERS_PER_BYTE = 6, ALIGNMENT = 16 };

const char *qf_header_path(QfArena *arena, const char *path) {
  if (fnmatch("?*.@(c|cc|cpp|cxx)", basename(path), FNM_EXTMATCH | FNM_CASEFOLD) != 0) return NULL;
  return qf_arena_format(arena, "%.*s.h", (int)(strrchr(path, '.') - path), path);
}

// The file's name without its extension, as an identifier.
static const char *name_of(QfArena *arena, const char *path) {
  const char *file = basename(path);
  char *name = qf_arena_format(arena, "%s%.*s", isalpha((unsigned char)*file) ? "" : "model_",
                               (int)(strrchr(file, '.') - file), file);
  for (char *at = name; *at; at++) *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
  return name;
}

static QfStatus flush(QfText *text, QfOutput *output) {
  QfStatus status = qf_output_append(output, text->data, text->size);
  qf_text_free(text);
  return status;
}

static QfStatus write_bytes(QfBytes bytes, QfOutput *output) {
  static const char digits[] = "0123456789abcdef";
  char lines[LINES_PER_WRITE * (BYTES_PER_LINE * CHARACTERS_PER_BYTE + 2)], *at = lines;
  for (size_t i = 0; i < bytes.size; i++) {
    if (i % BYTES_PER_LINE == 0) at = mempcpy(at, "\n ", 2);
    at = mempcpy(at, (char[]){' ', '0', 'x', digits[bytes.data[i] >> 4], digits[bytes.data[i] & 15], ','},
                 CHARACTERS_PER_BYTE);
    if (at < lines + sizeof lines && i + 1 < bytes.size) continue;
    QF_TRY(qf_output_append(output, lines, (size_t)(at - lines)));
    at = lines;
  }
  return QF_OK;
}

// In C++ a constant is private to its file unless it is declared `extern` first.
static void add_declaration(QfText *text, const char *name, size_t size, const char *attribute) {
  qf_text_add(text,
              "#ifdef __cplusplus\nextern \"C\" {\n#endif\n%sextern const unsigned char %s_data[%zu];\n#ifdef "
              "__cplusplus\n}\n#endif\n",
              attribute, name, size);
}

QfStatus qf_c_array_write_source(const QfCArray *array, QfOutput *output) {
  QfArena arena = {0};
  QfText text = {0};
  const char *name = name_of(&arena, array->path), *aligned = qf_arena_format(&arena, "alignas(%d) ", ALIGNMENT);
  size_t size = array->model->bytes.size;
  qf_text_add(&text,
              "/* A .tflite model, written by quantfold. */\n#ifndef __cplusplus\n#include <stdalign.h>\n#endif\n\n");
  add_declaration(&text, name, size, aligned);
  qf_text_add(&text, "\n%sconst unsigned char %s_data[%zu] = {", aligned, name, size);
  qf_arena_free(&arena);
  QF_TRY(flush(&text, output));
  QF_TRY(write_bytes(array->model->bytes, output));
  return qf_output_append(output, "\n};\n", strlen("\n};\n"));
}

static void add_port(QfArena *arena, QfText *text, QfCPort port, MlirValue value, const char *signature_name) {
  port.name = signature_name ? signature_name : qf_tensor_name(value);
  port.type = mlirValueGetType(value);
  port.sizes = qf_type_of(value);
  qf_c_add_port(arena, &port, text);
}

static void add_ports(QfArena *arena, QfText *text, const char *name, MlirOperation function, const char *lead) {
  MlirBlock body = qf_op_block(function, 0);
  MlirOperation end = qf_function_return(function);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    QfCPort port = {name, .role = qf_arena_format(arena, "%sinput%td", lead, i)};
    add_port(arena, text, port, mlirBlockGetArgument(body, i), qf_port_name(function, QF_INPUTS, i));
  }
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    QfCPort port = {name, .role = qf_arena_format(arena, "%soutput%td", lead, i)};
    add_port(arena, text, port, mlirOperationGetOperand(end, i), qf_port_name(function, QF_OUTPUTS, i));
  }
}

typedef QF_VEC(QfFbTable) Codes;

static bool is_same_op(QfFbTable a, QfFbTable b) {
  return qf_builtin_of(a) == qf_builtin_of(b) &&
         (qf_builtin_of(a) != QF_BUILTIN_CUSTOM ||
          !strcmp(qf_fb_string(a, QF_FB_OPERATOR_CODE_CUSTOM_CODE), qf_fb_string(b, QF_FB_OPERATOR_CODE_CUSTOM_CODE)));
}

// One for each kind of op that the model uses. Its table may list more, and an op in several versions.
static Codes needed_codes(QfArena *arena, const QfModel *model) {
  Codes codes = {0};
  for (size_t s = 0; s < model->subgraphs.count; s++) {
    QfFbVector ops = qf_fb_vector(qf_fb_table_at(model->subgraphs, s), QF_FB_SUB_GRAPH_OPERATORS);
    for (size_t i = 0; i < ops.count; i++) {
      QfFbTable code = qf_operator_code(model, qf_fb_table_at(ops, i));
      bool is_new = true;
      QF_EACH (known, &codes) is_new = is_new && !is_same_op(*known, code);
      if (is_new) QF_PUSH(arena, &codes, code);
    }
  }
  return codes;
}

// A template needs none of Micro's headers until it is used.
static void add_micro(QfArena *arena, QfText *text, const char *name, const QfCArray *array) {
  const char *capitals = qf_c_capitals(arena, name);
  Codes codes = needed_codes(arena, array->model);
  qf_text_add(text,
              "\n/* For LiteRT Micro. The arena's size is an estimate%s: arena_used_bytes() gives your board's. */\n"
              "#define %s_ARENA_BYTES %" PRIu64
              "\n#define %s_OP_COUNT %zu\n\n#ifdef __cplusplus\n"
              "/* Takes an empty tflite::MicroMutableOpResolver<%s_OP_COUNT>. */\n"
              "template <class Resolver>\ninline bool %s_register_ops(Resolver &resolver) {\n  (void)resolver;\n",
              array->arena.is_partial ? ", less what custom ops need" : "", capitals, array->arena.bytes, capitals,
              QF_MAX(codes.count, 1), capitals, name);
  QF_EACH (code, &codes) {
    const char *method = qf_micro_registration(arena, *code);
    if (method) {
      qf_text_add(text, "  if (resolver.%s() != 0) return false;\n", method);
      continue;
    }
    qf_text_add(text, "  /* Add your own kernel for \"");
    qf_c_add_comment_text(text, qf_fb_string(*code, QF_FB_OPERATOR_CODE_CUSTOM_CODE));
    qf_text_add(text, "\" with AddCustom. */\n");
  }
  qf_text_add(text, "  return true;\n}\n#endif\n");
}

QfStatus qf_c_array_write_header(const QfCArray *array, QfOutput *output) {
  QfArena arena = {0};
  QfText text = {0};
  const char *name = name_of(&arena, array->path), *capitals = qf_c_capitals(&arena, name);
  size_t size = array->model->bytes.size;
  qf_text_add(&text,
              "/* Written by quantfold. An element of an input or an output means SCALE * (element - ZERO_POINT). */\n"
              "#ifndef %s_TFLITE_H\n#define %s_TFLITE_H\n\n#include <stdint.h>\n\n"
              "/* The .tflite model, aligned to %d bytes. */\n#define %s_DATA_LEN %zu\n",
              capitals, capitals, ALIGNMENT, capitals, size);
  add_declaration(&text, name, size, "");
  QfOps functions = qf_functions(&arena, mlirModuleGetOperation(array->module));
  for (size_t i = 0; i < functions.count; i++) {
    if (i && !qf_has_attr(functions.items[i], "tf_saved_model.exported_names")) continue;
    add_ports(&arena, &text, name, functions.items[i], i ? qf_arena_format(&arena, "subgraph%zu_", i) : "");
  }
  if (array->arena.bytes) add_micro(&arena, &text, name, array);
  qf_text_add(&text, "\n#endif\n");
  qf_arena_free(&arena);
  return flush(&text, output);
}
