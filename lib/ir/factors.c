// The record, in a model's metadata, of the factors by which the channels of its tensors were rescaled.
#include "ir/factors.h"

#include <math.h>
#include <string.h>

#include "support/text.h"

#define METADATA "tfl.metadata"
// Each tensor has a header, and then its float32 factors. Another layout would get another name.
#define ENTRY "quantfold_factors"

typedef struct {
  int32_t subgraph, index;
  uint32_t count;
} Header;

void qf_factors_write(MlirOperation module, const QfFactorList *list) {
  MlirAttribute entries = qf_attr(module, METADATA);
  if (!list->count || (entries.ptr && !mlirAttributeIsADictionary(entries))) return;
  QfText bytes = {0};
  QF_EACH (item, list) {
    qf_text_add_bytes(&bytes, &(Header){item->subgraph, item->index, (uint32_t)item->count}, sizeof(Header));
    qf_text_add_bytes(&bytes, item->factors, item->count * sizeof(float));
  }
  MlirContext context = mlirOperationGetContext(module);
  MlirAttribute record = mlirStringAttrGet(context, mlirStringRefCreate(bytes.data, bytes.size));
  qf_set_attr(module, METADATA, qf_with_entry(context, entries, ENTRY, record));
  qf_text_free(&bytes);
}

QfFactorList qf_factors_read(QfArena *arena, MlirOperation module) {
  QfFactorList list = {0};
  MlirAttribute record = qf_entry(qf_attr(module, METADATA), ENTRY);
  if (!record.ptr || !mlirAttributeIsAString(record)) return list;
  MlirStringRef bytes = mlirStringAttrGetValue(record);
  for (size_t at = 0; at < bytes.length;) {
    Header header;
    if (bytes.length - at < sizeof header) return (QfFactorList){0};
    memcpy(&header, bytes.data + at, sizeof header);
    at += sizeof header;
    if ((bytes.length - at) / sizeof(float) < header.count) return (QfFactorList){0};
    const float *factors = qf_arena_copy(arena, bytes.data + at, header.count * sizeof(float));
    at += header.count * sizeof(float);
    bool is_usable = header.count;
    for (size_t i = 0; i < header.count; i++) is_usable &= factors[i] > 0 && isnormal(factors[i]);
    if (is_usable) QF_PUSH(arena, &list, (QfFactors){header.subgraph, header.index, header.count, factors});
  }
  return list;
}
