// Input files, mapped read-only.
#ifndef QF_SUPPORT_MAPPED_FILE_H
#define QF_SUPPORT_MAPPED_FILE_H

#include "support/memory.h"

typedef struct {
  QfBytes bytes;   // An empty file has no bytes, and is no error here.
  int descriptor;  // Of a regular file with these bytes, if there are any. Close-on-exec.
} QfMappedFile;

// A pipe is read to its end first. Errors name the path.
QfStatus qf_mapped_file_open(const char *path, QfMappedFile *out_file);
// The caller keeps the descriptor, and may close it at once.
QfStatus qf_mapped_file_open_descriptor(int descriptor, const char *name, QfMappedFile *out_file);
// Takes the pages of a range that has been used out of resident memory; they stay readable. Does nothing if `file` is
// NULL or the range is not in it. Thread-safe.
void qf_mapped_file_release(const QfMappedFile *file, const void *data, size_t size);
// Does nothing to `{0}`.
void qf_mapped_file_close(QfMappedFile *file);

#endif
