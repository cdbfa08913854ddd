// Writes the bytes that followed the imported model: a zip of labels, or code for an accelerator.
#include <string.h>

#include "tflite/compiled_code.h"
#include "tflite/export/exporter.h"
#include "tflite/limits.h"

enum { PAGE_BYTES = 4096, MAX_GAP_BYTES = 1 << 20 };

// The records of a zip that hold offsets: the end of its directory, and each of the directory's entries.
enum { END_BYTES = 22, END_DIRECTORY_SIZE = 12, END_DIRECTORY_OFFSET = 16, MAX_COMMENT_BYTES = 65535 };
enum { ENTRY_BYTES = 46, ENTRY_NAME_SIZE = 28, ENTRY_EXTRA_SIZE = 30, ENTRY_COMMENT_SIZE = 32, ENTRY_OFFSET = 42 };

static size_t load(QfBytes bytes, size_t at, size_t size) {
  uint32_t value = 0;
  memcpy(&value, bytes.data + at, size);
  return value;
}

typedef struct {
  QfBytes bytes;
  uint64_t from, to;  // Its offset in the imported model, and in the new one.
  QfOutput *output;
  uint64_t base;
} Trailer;

static QfStatus shift_offset(const Trailer *trailer, size_t at) {
  uint32_t offset = (uint32_t)(load(trailer->bytes, at, 4) - trailer->from + trailer->to);
  return qf_output_write_at(trailer->output, trailer->base + trailer->to + at, &offset, sizeof offset);
}

// A zip that was appended to the model counts its offsets from the start of the file, so they move with it.
static QfStatus relocate_zip(const Trailer *trailer) {
  QfBytes bytes = trailer->bytes;
  if (bytes.size < END_BYTES || trailer->to + bytes.size > UINT32_MAX) return QF_OK;
  size_t end = bytes.size - END_BYTES, first = end - QF_MIN(end, MAX_COMMENT_BYTES);
  while (end > first && memcmp(bytes.data + end, "PK\5\6", 4) != 0) end--;
  size_t size = load(bytes, end + END_DIRECTORY_SIZE, 4);
  if (memcmp(bytes.data + end, "PK\5\6", 4) != 0 || size > end ||
      load(bytes, end + END_DIRECTORY_OFFSET, 4) != trailer->from + end - size) {
    return QF_OK;
  }
  for (size_t at = end - size; at + ENTRY_BYTES <= end && memcmp(bytes.data + at, "PK\1\2", 4) == 0;) {
    QF_TRY(shift_offset(trailer, at + ENTRY_OFFSET));
    at += ENTRY_BYTES + load(bytes, at + ENTRY_NAME_SIZE, 2) + load(bytes, at + ENTRY_EXTRA_SIZE, 2) +
          load(bytes, at + ENTRY_COMMENT_SIZE, 2);
  }
  return shift_offset(trailer, end + END_DIRECTORY_OFFSET);
}

// Compiled code stays at its offset if the model still fits before it, and otherwise moves by whole pages.
static QfStatus place_compiled_code(QfExporter *exporter, Trailer *trailer) {
  uint64_t overlap = trailer->to > trailer->from ? trailer->to - trailer->from : 0;
  uint64_t distance = (overlap + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
  if (trailer->from > trailer->to + QF_MAX_EXPANSION) return qf_error("its offset is far beyond the model's end");
  trailer->to = trailer->from + distance;
  QF_EACH (options, &exporter->dispatch_options) {
    if (distance && !qf_move_compiled_code(qf_fb_vector_address(&exporter->writer, options->vector), options->size,
                                           trailer->from, distance)) {
      return qf_error("the model no longer fits before its compiled code, and a " QF_DISPATCH_OP
                      " has no offset to change");
    }
  }
  return QF_OK;
}

QfStatus qf_write_trailer(QfExporter *exporter, QfOutput *output, uint64_t base, uint64_t end) {
  MlirAttribute attribute = qf_attr(exporter->module, QF_TRAILER_ATTR);
  if (!attribute.ptr) return QF_OK;
  Trailer trailer = {
      .from = (uint64_t)qf_as_int(qf_entry(attribute, "offset"), 0), .to = end, .output = output, .base = base};
  QF_TRY(qf_status_within(qf_raw_bytes_of(qf_entry(attribute, "data"), &trailer.bytes), QF_TRAILER_ATTR));
  // What else may point into it is not known, so a plain round trip leaves it in its place if it can.
  if (!exporter->is_changed && trailer.from - end <= MAX_GAP_BYTES) trailer.to = trailer.from;
  if (exporter->dispatch_options.count)
    QF_TRY(qf_status_within(place_compiled_code(exporter, &trailer), QF_TRAILER_ATTR));
  QfWeight content = qf_raw_content(trailer.bytes);
  QF_TRY(qf_weights_write(exporter->buffers.job, &(QfPlacedWeight){&content, base + trailer.to}, 1, output));
  return relocate_zip(&trailer);
}
