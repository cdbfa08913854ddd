// Lays out an inspection as text. It reads only the JSON, so the two forms agree.
#include "commands/inspect_text.h"

#include <stdlib.h>
#include <string.h>

#include "ir/types.h"

// The JSON has all of a list that is longer than this.
enum { MAX_LISTED = 12 };

static const char *string_at(json_t *object, const char *key) {
  const char *string = json_string_value(json_object_get(object, key));
  return string ? string : "";
}

static long long number_at(json_t *object, const char *key) { return json_integer_value(json_object_get(object, key)); }

static void add_name(QfText *text, const char *name) { qf_text_add_printable(text, name, strlen(name)); }

static void add_count(QfText *text, const char *before, long long count, const char *noun) {
  qf_text_add(text, "%s%lld %s%s", before, count, noun, qf_plural(count));
}

static void add_size_column(QfText *text, json_t *object) {
  QfText size = {0};
  qf_text_add_size(&size, (uint64_t)number_at(object, "bytes"));
  qf_text_add(text, "  %9s  ", qf_text_string(&size));
  qf_text_free(&size);
}

// "int8 8x3x3x1, per-channel on axis 0"
static void add_type(QfText *text, json_t *tensor) {
  json_t *sizes = json_object_get(tensor, "shape"), *quantization = json_object_get(tensor, "quantization");
  int64_t shape[QF_MAX_TENSOR_RANK];
  for (size_t i = 0; i < json_array_size(sizes); i++) shape[i] = json_integer_value(json_array_get(sizes, i));
  qf_text_add(text, "%s ", string_at(tensor, "type"));
  qf_text_add_shape(text, shape, json_array_size(sizes));
  if (json_object_get(quantization, "scale")) {
    qf_text_add(text, ", scale %g, zero point %lld", json_number_value(json_object_get(quantization, "scale")),
                number_at(quantization, "zero_point"));
  } else if (json_object_get(quantization, "block_size")) {
    qf_text_add(text, ", in blocks of %lld", number_at(quantization, "block_size"));
  } else if (json_is_object(quantization)) {
    qf_text_add(text, ", %s", string_at(quantization, "kind"));
  }
  if (json_object_get(quantization, "axis")) qf_text_add(text, " on axis %lld", number_at(quantization, "axis"));
}

static void add_rest(QfText *text, json_t *list, const char *what) {
  if (json_array_size(list) > MAX_LISTED)
    qf_text_add(text, "  and %zu more %s, which --json lists\n", json_array_size(list) - MAX_LISTED, what);
}

static void add_side(QfText *text, json_t *signature, const char *key, const char *label) {
  json_t *tensors = json_object_get(signature, key);
  for (size_t i = 0; i < QF_MIN(json_array_size(tensors), MAX_LISTED); i++) {
    qf_text_add(text, "  %-6s  ", label);
    add_name(text, string_at(json_array_get(tensors, i), "name"));
    qf_text_add(text, ": ");
    add_type(text, json_array_get(tensors, i));
    qf_text_add(text, "\n");
  }
  add_rest(text, tensors, key);
}

static void add_signature(QfText *text, json_t *signature) {
  if (json_is_null(json_object_get(signature, "name"))) {
    qf_text_add(text, "\nNo signature; the first subgraph:\n");
  } else {
    qf_text_add(text, "\nSignature '");
    add_name(text, string_at(signature, "name"));
    qf_text_add(text, "':\n");
  }
  add_side(text, signature, "inputs", "input");
  add_side(text, signature, "outputs", "output");
}

static void add_op(QfText *text, json_t *op) {
  qf_text_add(text, "  %9lld  %s%s", number_at(op, "count"), string_at(op, "name"),
              json_object_get(op, "custom_code") ? " " : "");
  add_name(text, string_at(op, "custom_code"));
  if (number_at(op, "version") != 1) qf_text_add(text, " (version %lld)", number_at(op, "version"));
  qf_text_add(text, "\n");
}

static void add_type_count(QfText *text, json_t *type) {
  add_size_column(text, type);
  qf_text_add(text, "%s", string_at(type, "type"));
  add_count(text, ": ", number_at(type, "tensors"), "tensor");
  qf_text_add(text, ", %lld constant\n", number_at(type, "constants"));
}

static void add_large_tensor(QfText *text, json_t *tensor) {
  add_size_column(text, tensor);
  add_type(text, tensor);
  qf_text_add(text, ": ");
  add_name(text, string_at(tensor, "name"));
  qf_text_add(text, "\n");
}

static void add_metadata(QfText *text, json_t *entry) {
  add_size_column(text, entry);
  add_name(text, string_at(entry, "name"));
  qf_text_add(text, "\n");
}

static void add_section(QfText *text, json_t *section) {
  add_size_column(text, section);
  qf_text_add(text, "%s%s", string_at(section, "kind"), *string_at(section, "model_type") ? " " : "");
  add_name(text, string_at(section, "model_type"));
  qf_text_add(text, "\n");
}

static void add_list(QfText *text, const char *title, json_t *list, void (*add_item)(QfText *text, json_t *item)) {
  if (title && json_array_size(list)) qf_text_add(text, "\n%s:\n", title);
  for (size_t i = 0; i < json_array_size(list); i++) add_item(text, json_array_get(list, i));
}

static bool has_same_cause(json_t *a, json_t *b) {
  return !strcmp(string_at(a, "op"), string_at(b, "op")) && !strcmp(string_at(a, "rule"), string_at(b, "rule"));
}

// In a long list, a line for each kind of op and rule, so that no cause hides behind many cases of another.
static void add_findings(QfText *text, json_t *findings) {
  size_t count = json_array_size(findings);
  bool *is_told = qf_alloc(count + 1, sizeof *is_told);
  for (size_t i = 0; i < count; i++) {
    if (is_told[i]) continue;
    json_t *found = json_array_get(findings, i);
    size_t others = 0;
    for (size_t j = i + 1; j < count && count > MAX_LISTED; j++)
      if (!is_told[j]) others += is_told[j] = has_same_cause(found, json_array_get(findings, j));
    qf_text_add(text, "  %s '", string_at(found, "op"));
    add_name(text, string_at(found, "tensor"));
    qf_text_add(text, "'");
    if (others) qf_text_add(text, " and %zu more, which --json lists", others);
    qf_text_add(text, ": %s%s", string_at(found, "rule"), *string_at(found, "detail") ? ": " : "");
    add_name(text, string_at(found, "detail"));
    qf_text_add(text, "\n");
  }
  free(is_told);
}

static void add_breaches(QfText *text, json_t *breaches) {
  qf_text_add(text, json_array_size(breaches) ? "\nBreaches of the runtime's rules:\n"
                                              : "\nNo breach of the runtime's rules was found.\n");
  add_findings(text, breaches);
}

static void add_verdict(QfText *text, json_t *model) {
  json_t *target = json_object_get(model, "target"), *on_cpu = json_object_get(model, "ops_on_cpu");
  const char *title = string_at(target, "title"), *accelerator = string_at(target, "accelerator");
  if (json_array_size(on_cpu)) qf_text_add(text, "\nOps that %s leaves to the CPU:\n", accelerator);
  add_findings(text, on_cpu);
  if (!json_is_true(json_object_get(target, "runs")))
    qf_text_add(text, "\nThis model will fail, or give wrong numbers, on %s.\n", title);
  else if (json_array_size(on_cpu))
    qf_text_add(text, "\nThis model will run only in part on %s.\n", accelerator);
  else
    qf_text_add(text, "\nThis model will run on %s.\n", title);
}

static long long total(json_t *list, const char *key) {
  long long sum = 0;
  for (size_t i = 0; i < json_array_size(list); i++) sum += number_at(json_array_get(list, i), key);
  return sum;
}

static void add_line(QfText *text, const char *label, const char *value) {
  if (!*value) return;
  qf_text_add(text, "%s: ", label);
  add_name(text, value);
  qf_text_add(text, "\n");
}

static void add_model(QfText *text, json_t *model, bool with_verdict) {
  qf_text_add_size(text, (uint64_t)number_at(model, "bytes"));
  add_count(text, ", ", number_at(model, "subgraphs"), "subgraph");
  add_count(text, ", ", total(json_object_get(model, "ops"), "count"), "op");
  add_count(text, ", ", total(json_object_get(model, "types"), "tensors"), "tensor");
  if (number_at(model, "appended_bytes")) add_count(text, ", ", number_at(model, "appended_bytes"), "appended byte");
  qf_text_add(text, "\n");
  add_line(text, "Description", string_at(model, "description"));
  add_line(text, "Oldest runtime", string_at(model, "min_runtime_version"));
  add_list(text, NULL, json_object_get(model, "signatures"), add_signature);
  add_list(text, "Ops", json_object_get(model, "ops"), add_op);
  add_list(text, "Types, with the size of their constants", json_object_get(model, "types"), add_type_count);
  add_list(text, "Largest tensors", json_object_get(model, "largest_tensors"), add_large_tensor);
  add_list(text, "Metadata", json_object_get(model, "metadata"), add_metadata);
  add_breaches(text, json_object_get(model, "breaches"));
  if (with_verdict) add_verdict(text, model);
}

void qf_add_inspection(QfText *text, const char *path, json_t *inspection, bool with_verdict) {
  json_t *sections = json_object_get(inspection, "sections");
  add_name(text, path);
  qf_text_add(text, ": ");
  if (!sections) {
    add_model(text, inspection, with_verdict);
    return;
  }
  qf_text_add_size(text, (uint64_t)number_at(inspection, "bytes"));
  qf_text_add(text, ", a .litertlm bundle of version %s\n", string_at(inspection, "version"));
  add_list(text, "Sections", sections, add_section);
  for (size_t i = 0; i < json_array_size(sections); i++) {
    json_t *model = json_object_get(json_array_get(sections, i), "model");
    if (!model) continue;
    qf_text_add(text, "\nThe model in section %zu: ", i);
    add_model(text, model, with_verdict);
  }
}
