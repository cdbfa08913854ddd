// Any field of a flatbuffer as an attribute, and back. A table is a dictionary, and an enum its member's name.
#ifndef QF_TFLITE_FIELD_ATTRIBUTES_H
#define QF_TFLITE_FIELD_ATTRIBUTES_H

#include "ir/attributes.h"
#include "tflite/flatbuffer/writer.h"

#define QF_SLOT(slot) (1u << (slot))

// A dictionary in the making, with room for a table's fields and a few more entries.
typedef struct {
  MlirContext context;
  intptr_t count;
  MlirNamedAttribute items[QF_FB_MAX_SLOTS];
} QfEntries;

// Does nothing if `value` is null.
void qf_entries_add(QfEntries *entries, const char *name, MlirAttribute value);
// Adds the fields that differ from their defaults. The caller represents the slots in `handled` in another way, which
// cannot tell an empty vector from an absent one: those are added only if they are empty vectors.
void qf_entries_add_fields(QfEntries *entries, QfFbTable table, uint32_t handled);
MlirAttribute qf_entries_dictionary(const QfEntries *entries);

// A scalar's value, given or default; null for anything else that is absent.
MlirAttribute qf_field_attr(MlirContext context, QfFbTable table, int slot);
MlirAttribute qf_bytes_attr(MlirContext context, QfBytes bytes);
// No `data` for anything but a string.
QfBytes qf_attr_bytes(MlirAttribute string);

// Sets a field from an attribute, after writing what it refers to. A null attribute leaves the field alone.
QfStatus qf_set_field(QfFbWriter *writer, QfFbRecord *record, int slot, MlirAttribute value);
// Sets the fields that a dictionary (or null) names, but for the slots in `skipped` and those that are set already.
QfStatus qf_set_fields(QfFbWriter *writer, QfFbRecord *record, MlirAttribute dictionary, uint32_t skipped);

// An integer or a boolean, of at most 64 bits.
static inline bool qf_is_int_attr(MlirAttribute attribute) {
  return qf_as_int(attribute, 0) == qf_as_int(attribute, 1);
}
// The length of an array, dense or not, and an integer in it. -1 and `fallback` for anything else.
intptr_t qf_list_count(MlirAttribute list);
int64_t qf_list_int(MlirAttribute list, intptr_t index, int64_t fallback);

#endif
