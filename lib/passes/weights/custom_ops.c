// The converter's options for custom ops.
#include "passes/weights/custom_ops.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ir/attributes.h"

const char *qf_custom_code(MlirOperation op) {
  return qf_is_custom(op) ? qf_as_string(qf_attr(op, "custom_code"), "") : NULL;
}

static const char *value_for(const QfStrings *entries, MlirOperation op) {
  const char *code = entries->count ? qf_custom_code(op) : NULL, *value = NULL;
  if (!code) return NULL;
  size_t size = strlen(code);
  QF_EACH (entry, entries) {
    if (!strncmp(*entry, code, size) && (*entry)[size] == '=') value = *entry + size + 1;
  }
  return value;
}

// 0 if the text is wrong.
static uint64_t parse_operands(const char *text) {
  for (uint64_t set = 0; isdigit((unsigned char)*text); text++) {
    char *end = NULL;
    unsigned long index = strtoul(text, &end, 10);
    if (index > 63) break;
    set |= UINT64_C(1) << index;
    if (*end != '-') return *end ? 0 : set;
    text = end;
  }
  return 0;
}

QfStatus qf_check_custom_operands(const QfStrings *entries) {
  QF_EACH (entry, entries) {
    const char *equals = strchr(*entry, '=');
    if (!equals || !parse_operands(equals + 1))
      return qf_usage_error("'%s' is not a custom op's code with operand indices below 64, as in MyOp=1-3", *entry);
  }
  return QF_OK;
}

uint64_t qf_custom_operands(const QfStrings *entries, MlirOperation op) {
  const char *value = value_for(entries, op);
  return value ? parse_operands(value) : 0;
}

QfStatus qf_check_custom_flags(const QfStrings *entries) {
  QF_EACH (entry, entries) {
    const char *equals = strchr(*entry, '=');
    if (!equals || (strcmp(equals, "=true") != 0 && strcmp(equals, "=false") != 0))
      return qf_usage_error("'%s' is not a custom op's code with true or false, as in MyOp=true", *entry);
  }
  return QF_OK;
}

bool qf_custom_flag(const QfStrings *entries, MlirOperation op, bool fallback) {
  const char *value = value_for(entries, op);
  return value ? !strcmp(value, "true") : fallback;
}
