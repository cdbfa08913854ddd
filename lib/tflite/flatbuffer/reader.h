// A flatbuffer reader that is driven by tables of a schema, and checks a whole file before anything reads it.
#ifndef QF_TFLITE_FLATBUFFER_READER_H
#define QF_TFLITE_FLATBUFFER_READER_H

#include "support/memory.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Flatbuffers and weights are read in place, as little-endian."
#endif

typedef enum {
  QF_FB_BOOL,
  QF_FB_INT8,
  QF_FB_UINT8,
  QF_FB_INT16,
  QF_FB_UINT16,
  QF_FB_INT32,
  QF_FB_UINT32,
  QF_FB_INT64,
  QF_FB_UINT64,
  QF_FB_FLOAT32,
  QF_FB_TAG,  // Says which table the union in the next slot holds.
  QF_FB_STRING,
  QF_FB_TABLE,
  QF_FB_UNION,
} QfFbKind;

typedef struct QfFbSchema QfFbSchema;

typedef struct {
  const char *name;
  const QfFbSchema *table;  // Of a union's member.
} QfFbChoice;

// An enum or a union, indexed by value.
typedef struct {
  const char *name;
  const QfFbChoice *items;
  size_t count;
} QfFbChoices;

typedef struct {
  const char *name;
  QfFbKind kind;
  bool vector;
  int64_t default_value;
  const QfFbSchema *table;
  const QfFbChoices *choices;
} QfFbField;

// No table may contain itself, even through others: that bounds the reader's recursion.
struct QfFbSchema {
  const char *name;
  const QfFbField *fields;  // Indexed by slot.
  int count;
};

// A table of a verified file. An absent table has no `at`, and reads as its defaults.
typedef struct {
  const uint8_t *at;
  const QfFbSchema *schema;
} QfFbTable;

// A vector or a string. An absent one has no `data`.
typedef struct {
  const uint8_t *data;
  size_t count;
  const QfFbField *field;
} QfFbVector;

// Checks every offset, field and enum that the root leads to, and that sharing does not make the file unfold out of
// proportion. `out_end` gets the end of the last byte that belongs to the flatbuffer.
QfStatus qf_fb_verify(QfBytes bytes, const QfFbSchema *schema, QfFbTable *out_root, size_t *out_end);

// Bytes that a scalar takes, or an offset to anything else.
size_t qf_fb_kind_size(QfFbKind kind);
static inline bool qf_fb_is_scalar(const QfFbField *field) { return !field->vector && field->kind < QF_FB_STRING; }
// -1 if there is none of that name.
int qf_fb_find_slot(const QfFbSchema *schema, const char *name);
int qf_fb_find_choice(const QfFbChoices *choices, QfBytes name);
// The tag of a table in a union, or -1.
int qf_fb_find_member(const QfFbChoices *choices, const QfFbSchema *table);

// The field's distance from the start of its table, or 0 if it is absent.
size_t qf_fb_field_offset(QfFbTable table, int slot);
static inline bool qf_fb_has(QfFbTable table, int slot) { return qf_fb_field_offset(table, slot) != 0; }
// A float gives its bits.
int64_t qf_fb_int(QfFbTable table, int slot);
// Reads a union too.
QfFbTable qf_fb_table(QfFbTable table, int slot);
QfFbVector qf_fb_vector(QfFbTable table, int slot);
// A string, which a NUL follows, or a vector of bytes.
QfBytes qf_fb_bytes(QfFbTable table, int slot);

int64_t qf_fb_int_at(QfFbVector vector, size_t index);
float qf_fb_float_at(QfFbVector vector, size_t index);
QfFbTable qf_fb_table_at(QfFbVector vector, size_t index);

#endif
