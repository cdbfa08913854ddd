// The buffers of a model that is being exported: what each holds, where it lies, and writing it.
#ifndef QF_TFLITE_EXPORT_BUFFERS_H
#define QF_TFLITE_EXPORT_BUFFERS_H

#include "constants/deferred.h"
#include "tflite/flatbuffer/writer.h"

typedef struct QfBuffer {
  size_t index;      // In the model's list.
  QfWeight content;  // A small one has been evaluated.
  bool is_outside;   // After the flatbuffer.
  QfFbRef vector;    // If it is inside.
  uint64_t offset;   // In the file, once the layout is done.
  struct QfBuffer *block_scales, *same_hash;
} QfBuffer;

typedef struct {
  QfFbRef table;
  int slot;
  const QfBuffer *buffer;
} QfOffsetPatch;

// A tensor's vector of scales, which are found as its buffer is written.
typedef struct {
  QfFbRef vector;
  QfBuffer *buffer;
} QfLateScales;

typedef struct {
  QfArena *arena;
  const QfJob *job;
  MlirAttribute flags;       // `qf.buffers`, or null.
  size_t imported_count;     // These slots are only for contents that ask for them.
  QF_VEC(QfBuffer *) slots;  // NULL is an empty buffer.
  QF_VEC(QfBuffer *) all;    // With those that are in no slot.
  QF_VEC(QfOffsetPatch) patches;
  QF_VEC(QfLateScales) late_scales;
  QfMap by_hash;
  uint64_t expanded;  // Bytes that splats stand for.
  size_t small_reads;
  bool moved_outside;  // The model is too large for a flatbuffer.
} QfBuffers;

void qf_buffers_init(QfBuffers *buffers, QfArena *arena, const QfJob *job, MlirAttribute flags);

// Bytes that outlive the export, as a content.
QfWeight qf_raw_content(QfBytes bytes);
// The bytes of a string or of a resource, whatever its type.
QfStatus qf_raw_bytes_of(MlirAttribute attribute, QfBytes *out_bytes);

// Stores a content once. It goes in the `wanted` slot if that is free. `out_buffer` is NULL if the content is empty.
QfStatus qf_buffers_add(QfBuffers *buffers, QfWeight content, int64_t wanted, QfBuffer **out_buffer);
// Bytes that lie after the flatbuffer, but not as one of its buffers.
QfBuffer *qf_buffers_add_unlisted(QfBuffers *buffers, QfBytes bytes);
// Puts a buffer back in its slot, even if that is slot 0.
QfStatus qf_buffers_restore(QfBuffers *buffers, QfBytes bytes, int64_t slot);
// The slot for what has no data: the wanted one if it stayed empty, or else 0.
size_t qf_buffers_empty_slot(const QfBuffers *buffers, int64_t wanted);
// Whether both are plain bytes, and equal.
bool qf_same_bytes(const QfWeight *a, const QfWeight *b);

// The steps of writing, in order. Contents that are added after the first, as metadata must be, stay inside.
void qf_buffers_choose_places(QfBuffers *buffers);
// Needs a writer that is still empty. Gives the model's vector of buffers.
QfFbRef qf_buffers_add_tables(QfBuffers *buffers, QfFbWriter *writer);
// Adds a table whose fields `slot` and `slot + 1` are the offset and the size of a buffer that lies outside.
QfFbRef qf_buffers_add_pointing_table(QfBuffers *buffers, QfFbWriter *writer, QfFbRecord *record, int slot,
                                      const QfBuffer *buffer);
// Fills in the offsets of a finished flatbuffer, and gives the end of the last buffer.
uint64_t qf_buffers_lay_out(QfBuffers *buffers, QfFbWriter *writer);
// Writes all that the writer does not hold, and gives the writer the late scales.
QfStatus qf_buffers_write(const QfBuffers *buffers, QfFbWriter *writer, QfOutput *output, uint64_t base);
// Whether all rows with late scales were finite, once they are written.
bool qf_buffers_were_finite(const QfBuffers *buffers);

#endif
