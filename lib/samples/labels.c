// The right answers for a data set: class indices, in the order of the samples.
#include "samples/labels.h"

#include <stdlib.h>

#include "samples/npy.h"
#include "samples/zip.h"

enum { MAX_LABELS = 1 << 26 };

static QfStatus read_array(QfArena *arena, QfMember member, QfLabels *labels) {
  QfNpy npy;
  QF_TRY(qf_npy_open(member, &npy));
  size_t count = qf_dims_count(&npy.dims);
  if (count > MAX_LABELS) return qf_error("it has more than the limit of %d labels", MAX_LABELS);
  if (qf_npy_end(&npy) != member.size)
    return qf_error("it holds several arrays, or bytes after the array's end; labels are one array");
  labels->dims = npy.dims;
  void *raw = qf_alloc(count + 1, qf_dtype(npy.type)->size);
  labels->values.items = QF_NEW(arena, int32_t, count);
  labels->values.count = labels->values.capacity = count;
  QfStatus status = qf_npy_read_row(&npy, true, 0, raw);
  double misfit;
  if (!status && !qf_dtype_convert(npy.type, raw, QF_DTYPE_INT32, labels->values.items, count, &misfit)) {
    status = qf_error("it holds %.15g, but a label is the index of a class", misfit);
  }
  free(raw);
  qf_npy_close(&npy);
  return status;
}

static QfStatus read_file(QfArena *arena, const QfMappedFile *file, QfLabels *labels) {
  if (qf_is_npy(file->bytes)) return read_array(arena, qf_member_of_file(file, ""), labels);
  if (!qf_is_zip(file->bytes)) return qf_labels_parse(arena, file->bytes, labels);
  QfMembers members;
  QF_TRY(qf_members_of_zip(arena, file, &members));
  if (members.count != 1) return qf_error("it has %zu arrays; labels are one array", members.count);
  return read_array(arena, members.items[0], labels);
}

QfStatus qf_labels_read(QfArena *arena, const char *path, QfLabels *out_labels) {
  *out_labels = (QfLabels){.name = qf_arena_format(arena, "%s", path)};
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(path, &file));
  QfStatus status = read_file(arena, &file, out_labels);
  qf_mapped_file_close(&file);
  if (!status && !out_labels->values.count) status = qf_error("it has no labels");
  return qf_status_within(status, "%s", path);
}
