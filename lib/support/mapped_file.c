// Input files, mapped read-only.
#include "support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/output.h"

static QfStatus copy_stream(int descriptor, const char *name, QfOutput *copy) {
  uint8_t buffer[1 << 16];
  for (;;) {
    ssize_t size = read(descriptor, buffer, sizeof buffer);
    if (size <= 0) return size ? qf_errno_error("%s: cannot read", name) : QF_OK;
    QF_TRY(qf_output_append(copy, buffer, (size_t)size));
  }
}

static QfStatus map_regular(int descriptor, const char *name, uint64_t size, QfMappedFile *out_file) {
  if (!size) return QF_OK;
  void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (data == MAP_FAILED) return qf_errno_error("%s: cannot map", name);
  *out_file = (QfMappedFile){{data, size}, fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
  return QF_OK;
}

QfStatus qf_mapped_file_open_descriptor(int descriptor, const char *name, QfMappedFile *out_file) {
  *out_file = (QfMappedFile){0};
  struct stat info;
  if (fstat(descriptor, &info)) return qf_errno_error("%s: cannot read", name);
  if (S_ISREG(info.st_mode)) return map_regular(descriptor, name, (uint64_t)info.st_size, out_file);
  if (S_ISDIR(info.st_mode)) return qf_error("%s: is a folder, not a file", name);
  if (!S_ISFIFO(info.st_mode) && !S_ISSOCK(info.st_mode)) return qf_error("%s: is a device, not a file", name);
  QfOutput *copy = NULL;
  QF_TRY(qf_output_open_memory(&copy));
  QfStatus status = copy_stream(descriptor, name, copy);
  if (!status) status = map_regular(qf_output_descriptor(copy), name, qf_output_size(copy), out_file);
  qf_output_close(copy);
  return status;
}

QfStatus qf_mapped_file_open(const char *path, QfMappedFile *out_file) {
  *out_file = (QfMappedFile){0};
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return qf_errno_error("%s: cannot open", path);
  QfStatus status = qf_mapped_file_open_descriptor(descriptor, path, out_file);
  close(descriptor);
  return status;
}

void qf_mapped_file_release(const QfMappedFile *file, const void *data, size_t size) {
  if (!file || !size) return;
  size_t offset = (uintptr_t)data - (uintptr_t)file->bytes.data;
  if (offset >= file->bytes.size || size > file->bytes.size - offset) return;
  size_t before = offset % (size_t)sysconf(_SC_PAGESIZE);
  madvise((void *)(file->bytes.data + offset - before), size + before, MADV_DONTNEED);
}

void qf_mapped_file_close(QfMappedFile *file) {
  if (!file->bytes.size) return;
  munmap((void *)file->bytes.data, file->bytes.size);
  close(file->descriptor);
  *file = (QfMappedFile){0};
}
