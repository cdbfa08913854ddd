// A flatbuffer writer that is driven by tables of a schema. It builds from the end of the file towards its start.
#ifndef QF_TFLITE_FLATBUFFER_WRITER_H
#define QF_TFLITE_FLATBUFFER_WRITER_H

#include "support/map.h"
#include "tflite/flatbuffer/reader.h"

// An object's distance from the end of the flatbuffer. 0 is none.
typedef uint64_t QfFbRef;

#define QF_FB_MAX_SIZE ((uint64_t)INT32_MAX)
enum { QF_FB_MAX_SLOTS = 32, QF_FB_DATA_ALIGNMENT = 16 };

// `{0}` is empty.
typedef struct {
  uint8_t *block;
  size_t capacity, size;  // The last `size` bytes of the block are in use.
  uint64_t reserved;      // Bytes after those, which the caller writes itself.
  QfArena arena;
  QfMap shared;  // From a hash of bytes to where they were written.
} QfFbWriter;

// A table's fields, gathered before it is written.
typedef struct {
  const QfFbSchema *schema;
  uint32_t present;  // A bit for each slot.
  int64_t values[QF_FB_MAX_SLOTS];
} QfFbRecord;

// A scalar (a float as its bits), or a reference. Setting the default, or no reference, clears the field.
void qf_fb_set(QfFbRecord *record, int slot, int64_t value);
static inline void qf_fb_set_ref(QfFbRecord *record, int slot, QfFbRef ref) { qf_fb_set(record, slot, (int64_t)ref); }
int64_t qf_fb_get(const QfFbRecord *record, int slot);
static inline bool qf_fb_is_set(const QfFbRecord *record, int slot) { return record->present >> slot & 1; }

// Leaves room for an aligned vector of bytes that is too large to hold in memory. Call it before adding anything.
QfFbRef qf_fb_reserve_bytes(QfFbWriter *writer, uint64_t size);
// Adds such a vector from memory.
QfFbRef qf_fb_add_aligned_bytes(QfFbWriter *writer, QfBytes bytes);
QfFbRef qf_fb_add_vector(QfFbWriter *writer, const void *items, size_t count, size_t item_size);
// Gives an equal vector that was added in this way, if there is one.
QfFbRef qf_fb_add_shared_vector(QfFbWriter *writer, const void *items, size_t count, size_t item_size);
QfFbRef qf_fb_add_refs(QfFbWriter *writer, const QfFbRef *refs, size_t count);
QfFbRef qf_fb_add_string(QfFbWriter *writer, QfBytes string);
QfFbRef qf_fb_add_table(QfFbWriter *writer, const QfFbRecord *record);
// Where a field that was set lies in a table that was added, for a value that is known only later.
uint8_t *qf_fb_field_address(QfFbWriter *writer, QfFbRef table, int slot);
// The same for the items of a vector.
uint8_t *qf_fb_vector_address(QfFbWriter *writer, QfFbRef vector);

static inline uint64_t qf_fb_size(const QfFbWriter *writer) { return writer->size + writer->reserved; }
// The flatbuffer up to its reserved bytes; the writer keeps it. `identifier` has four characters, or is NULL. The
// result is valid only if `qf_fb_size` is then within QF_FB_MAX_SIZE.
QfBytes qf_fb_finish(QfFbWriter *writer, QfFbRef root, const char *identifier);
void qf_fb_writer_free(QfFbWriter *writer);

#endif
