// Finds a row by its name, in a table whose rows start with a `const char *` and are sorted by it.
#ifndef QF_SUPPORT_NAMED_ROWS_H
#define QF_SUPPORT_NAMED_ROWS_H

#include <stddef.h>

// NULL if no row has the name. It is quickest for a name that it has seen at the same address, as an op's is.
const void *qf_find_named_row(const char *name, const void *rows, size_t count, size_t row_size);

#define QF_FIND_NAMED_ROW(name, rows, count) qf_find_named_row(name, rows, count, sizeof *(rows))

#endif
