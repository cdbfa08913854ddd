// Output files that appear whole or not at all.
#ifndef QF_SUPPORT_OUTPUT_H
#define QF_SUPPORT_OUTPUT_H

#include "support/memory.h"

typedef struct QfOutput QfOutput;

// Starts a temporary file beside `path`. It has no name until the commit, so a kill leaves nothing behind. A link is
// followed. A device, a pipe or "-" (standard output) gets its bytes at the commit. Errors name the path.
QfStatus qf_output_open(const char *path, QfOutput **out_output);
// An anonymous file in memory, for a child process or `qf_mapped_file_open_descriptor`. It is never committed.
QfStatus qf_output_open_memory(QfOutput **out_output);

// Thread-safe. Gaps read as zeros.
QfStatus qf_output_write_at(QfOutput *output, uint64_t offset, const void *data, size_t size);
QfStatus qf_output_append(QfOutput *output, const void *data, size_t size);
// The end of the furthest write.
// Drops what was written from `size` on.
QfStatus qf_output_truncate(QfOutput *output, uint64_t size);
uint64_t qf_output_size(const QfOutput *output);
// Open for reading and writing, and close-on-exec. The output keeps it.
int qf_output_descriptor(const QfOutput *output);

// Puts the file in place. The caller still closes it.
QfStatus qf_output_commit(QfOutput *output);
// Discards a file that was not committed. Takes NULL.
void qf_output_close(QfOutput *output);

// Open, write, commit and close.
QfStatus qf_write_file(const char *path, const void *data, size_t size);
// Whether two paths lead to one file, through links of either kind. One that does not exist yet counts too.
bool qf_same_file(const char *path, const char *other);

#endif
