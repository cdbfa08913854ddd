// NumPy's .npy format: its header, and its rows in native order and layout.
#ifndef QF_SAMPLES_NPY_H
#define QF_SAMPLES_NPY_H

#include "samples/array.h"
#include "samples/member.h"

typedef struct {
  QfMember member;
  QfDtype type;
  QfDims dims;
  bool swapped, fortran_order;
  uint64_t data_offset;

  // Rows gathered from an array in Fortran order, whose rows lie interleaved.
  uint8_t *gathered;
  size_t first_gathered, gathered_count;
} QfNpy;

bool qf_is_npy(QfBytes bytes);
// Reads the header, and checks that the data is all there. There is nothing to close until a row has been read.
QfStatus qf_npy_open(QfMember member, QfNpy *out_npy);
// Where the array's data ends in its member.
uint64_t qf_npy_end(const QfNpy *npy);
// Reads one index of the first axis, or the whole array if `whole` (then `row` is 0).
QfStatus qf_npy_read_row(QfNpy *npy, bool whole, size_t row, void *out_data);
void qf_npy_close(QfNpy *npy);

#endif
