// NumPy's .npy format: its header, and its rows in native order and layout.
#include "samples/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER = 1 << 14, GATHER_BYTES = 32 << 20 };
static const char magic[] = "\x93NUMPY";

bool qf_is_npy(QfBytes bytes) { return bytes.size >= 6 && memcmp(bytes.data, magic, 6) == 0; }

static QfStatus bad_header(void) { return qf_error("its .npy header is damaged"); }

// The header is a Python dictionary. Gives the start of a key's value, or "".
static const char *find_value(const char *header, const char *key) {
  const char *at = strstr(header, key);
  if (!at) return "";
  at += strlen(key);
  return at + strspn(at, "'\": ");
}

static QfStatus parse_type(const char *text, QfNpy *npy) {
  if (*text == '[') return qf_error("it is a structured array; save each field as an array of its own");
  if (!*text) return bad_header();
  npy->swapped = *text == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
  const char *code = text + (strchr("<>|=", *text) != NULL);
  if (!*code) return bad_header();
  if (*code == 'O') {
    return qf_error("it holds pickled Python objects; save samples of different shapes as a folder, one to a file");
  }
  unsigned long size = strtoul(code + 1, NULL, 10);
  for (npy->type = 0; npy->type < QF_DTYPE_COUNT; npy->type++) {
    if (qf_dtype(npy->type)->kind == *code && qf_dtype(npy->type)->size == size) return QF_OK;
  }
  return qf_error("its type '%.*s' is not a boolean, an integer, float16, float32 or float64",
                  (int)QF_MIN(strcspn(text, "'\""), 16), text);
}

static QfStatus parse_shape(const char *text, QfDims *dims) {
  if (*text++ != '(') return bad_header();
  while (*(text += strspn(text, " ,")) != ')') {
    if (*text < '0' || *text > '9') return bad_header();
    if (dims->rank == QF_DIMS_MAX) return qf_error("it has more than %d axes", QF_DIMS_MAX);
    char *end;
    errno = 0;
    dims->sizes[dims->rank++] = strtoll(text, &end, 10);
    if (errno) return bad_header();
    text = end + (*end == 'L');  // Python 2's long integers.
  }
  return QF_OK;
}

static QfStatus read_header(QfNpy *npy) {
  uint8_t start[12] = {0};
  QF_TRY(qf_member_read(&npy->member, 0, start, 8));
  if (!qf_is_npy((QfBytes){start, 8})) return qf_error("it is not a NumPy array");
  if (start[6] < 1 || start[6] > 3) return qf_error("it has .npy format version %d; 1 to 3 are known", start[6]);
  size_t length_size = start[6] == 1 ? 2 : 4;
  QF_TRY(qf_member_read(&npy->member, 8, start + 8, length_size));
  size_t length = start[8] | start[9] << 8 | start[10] << 16 | (size_t)start[11] << 24;
  if (length >= MAX_HEADER) return bad_header();
  char header[MAX_HEADER];
  QF_TRY(qf_member_read(&npy->member, 8 + length_size, header, length));
  header[length] = 0;
  npy->data_offset = 8 + length_size + length;

  QF_TRY(parse_type(find_value(header, "descr"), npy));
  QF_TRY(parse_shape(find_value(header, "shape"), &npy->dims));
  const char *order = find_value(header, "fortran_order");
  npy->fortran_order = strncmp(order, "True", 4) == 0;
  if (!npy->fortran_order && strncmp(order, "False", 5) != 0) return bad_header();

  size_t count = qf_dims_count(&npy->dims);
  if (count == SIZE_MAX || count * qf_dtype(npy->type)->size > npy->member.size - npy->data_offset) {
    return qf_error("it is cut short: it holds less data than its shape needs");
  }
  return QF_OK;
}

QfStatus qf_npy_open(QfMember member, QfNpy *out_npy) {
  *out_npy = (QfNpy){.member = member};
  QfStatus status = read_header(out_npy);
  qf_member_rest(&out_npy->member);
  return status;
}

uint64_t qf_npy_end(const QfNpy *npy) {
  return npy->data_offset + qf_dims_count(&npy->dims) * qf_dtype(npy->type)->size;
}

void qf_npy_close(QfNpy *npy) {
  qf_member_rest(&npy->member);
  free(npy->gathered);
  npy->gathered = NULL;
  npy->gathered_count = 0;
}

typedef struct {
  size_t count, elements, element_size;
  QfDims dims;
} Rows;

static Rows rows_of(const QfNpy *npy, bool whole) {
  Rows rows = {.count = whole ? 1 : (size_t)npy->dims.sizes[0], .element_size = qf_dtype(npy->type)->size};
  for (int axis = !whole; axis < npy->dims.rank; axis++) rows.dims.sizes[rows.dims.rank++] = npy->dims.sizes[axis];
  rows.elements = qf_dims_count(&rows.dims);
  return rows;
}

// One pass over the array takes a run of neighbouring rows from each of its columns.
static QfStatus gather_rows(QfNpy *npy, const Rows *rows, size_t first) {
  size_t row_size = rows->elements * rows->element_size;
  size_t count = QF_MIN(QF_MAX(GATHER_BYTES / row_size, 1), rows->count - first);
  size_t run_size = count * rows->element_size;
  npy->gathered = qf_realloc(npy->gathered, count, row_size);
  npy->gathered_count = 0;
  for (size_t column = 0; column < rows->elements; column++) {
    uint64_t offset = npy->data_offset + (column * rows->count + first) * rows->element_size;
    QF_TRY(qf_member_read(&npy->member, offset, npy->gathered + column * run_size, run_size));
  }
  npy->first_gathered = first;
  npy->gathered_count = count;
  return QF_OK;
}

static QfStatus read_fortran_row(QfNpy *npy, const Rows *rows, size_t row, uint8_t *out_data) {
  if (row - npy->first_gathered >= npy->gathered_count) QF_TRY(gather_rows(npy, rows, row));
  const QfDims *dims = &rows->dims;
  size_t rank = QF_MIN((size_t)dims->rank, QF_DIMS_MAX);
  size_t strides[QF_DIMS_MAX] = {0}, index[QF_DIMS_MAX] = {0};
  for (size_t axis = 0; axis < rank; axis++) {
    strides[axis] = axis ? strides[axis - 1] * (size_t)dims->sizes[axis - 1] : npy->gathered_count;
  }
  size_t from = row - npy->first_gathered;
  for (size_t to = 0; to < rows->elements; to++) {
    memcpy(out_data + to * rows->element_size, npy->gathered + from * rows->element_size, rows->element_size);
    for (size_t axis = rank; axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < (size_t)dims->sizes[axis]) break;
      from -= index[axis] * strides[axis];
      index[axis] = 0;
    }
  }
  return QF_OK;
}

static void swap_bytes(uint8_t *data, size_t count, size_t size) {
  for (uint8_t *element = data; element < data + count * size; element += size) {
    for (size_t low = 0, high = size - 1; low < high; low++, high--) {
      uint8_t byte = element[low];
      element[low] = element[high];
      element[high] = byte;
    }
  }
}

QfStatus qf_npy_read_row(QfNpy *npy, bool whole, size_t row, void *out_data) {
  Rows rows = rows_of(npy, whole);
  size_t row_size = rows.elements * rows.element_size;
  if (!row_size) return QF_OK;
  QF_TRY(npy->fortran_order ? read_fortran_row(npy, &rows, row, out_data)
                            : qf_member_read(&npy->member, npy->data_offset + row * row_size, out_data, row_size));
  if (npy->swapped) swap_bytes(out_data, rows.elements, rows.element_size);
  return QF_OK;
}
