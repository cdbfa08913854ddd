// Output files that appear whole or not at all.
#include "support/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct QfOutput {
  QfArena arena;
  const char *name;       // As the user gave it.
  const char *target;     // Where the file goes, after links; NULL for a stream or memory.
  const char *temporary;  // The file's name, while it has one that is not the target.
  int descriptor;
  _Atomic uint64_t size;
};

static QfStatus write_error(const QfOutput *output) { return qf_errno_error("%s: cannot write", output->name); }

static char *copy_of(QfArena *arena, const char *path) { return qf_arena_copy(arena, path, strlen(path)); }

static QfOutput *create(const char *name) {
  QfOutput *output = qf_alloc(1, sizeof *output);
  output->name = copy_of(&output->arena, name);
  output->descriptor = -1;
  return output;
}

static QfStatus finish_open(QfOutput *output, QfOutput **out_output) {
  QfStatus status = output->descriptor < 0 ? write_error(output) : QF_OK;
  if (status) qf_output_close(output);
  *out_output = status ? NULL : output;
  return status;
}

static const char *folder_of(QfOutput *output) { return dirname(copy_of(&output->arena, output->target)); }

static bool link_as(const QfOutput *output, const char *name) {
  char self[40];
  snprintf(self, sizeof self, "/proc/self/fd/%d", output->descriptor);
  return !linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

// Gives the file a free temporary name, and creates it if it is not open yet.
static bool take_temporary_name(QfOutput *output) {
  bool is_open = output->descriptor >= 0;
  for (int attempt = 0;; attempt++) {
    const char *name = qf_arena_format(&output->arena, "%s/.quantfold-%d-%d.tmp", folder_of(output), getpid(), attempt);
    if (!is_open) output->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (is_open ? link_as(output, name) : output->descriptor >= 0) {
      output->temporary = name;
      return true;
    }
    if (errno != EEXIST) return false;
  }
}

static void open_temporary(QfOutput *output) {
  char *resolved = realpath(output->name, NULL);
  output->target = resolved ? copy_of(&output->arena, resolved) : output->name;
  free(resolved);
  // A nameless file needs the file system's support, and /proc to get its name later.
  if (!access("/proc/self/fd", F_OK))
    output->descriptor = open(folder_of(output), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (output->descriptor < 0) take_temporary_name(output);
}

QfStatus qf_output_open(const char *path, QfOutput **out_output) {
  *out_output = NULL;
  struct stat info;
  bool is_standard = !strcmp(path, "-"), exists = !is_standard && !stat(path, &info);
  if (!*path) return qf_error("the output's path is empty");
  if (exists ? S_ISDIR(info.st_mode) : path[strlen(path) - 1] == '/')
    return qf_error("%s: is a folder; give the output's file name", path);
  QfOutput *output = create(path);
  if (is_standard || (exists && !S_ISREG(info.st_mode))) {
    output->descriptor = memfd_create("quantfold", MFD_CLOEXEC);
  } else if (!exists || !access(path, W_OK)) {
    open_temporary(output);
    if (exists && output->descriptor >= 0) fchmod(output->descriptor, info.st_mode & 0777);
  }
  return finish_open(output, out_output);
}

QfStatus qf_output_open_memory(QfOutput **out_output) {
  QfOutput *output = create("a file in memory");
  output->descriptor = memfd_create("quantfold", MFD_CLOEXEC);
  return finish_open(output, out_output);
}

QfStatus qf_output_write_at(QfOutput *output, uint64_t offset, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pwrite(output->descriptor, (const uint8_t *)data + done, size - done, (off_t)(offset + done));
    if (count < 0 && errno != EINTR) return write_error(output);
    if (count > 0) done += (size_t)count;
  }
  uint64_t known = atomic_load(&output->size);
  while (size && known < offset + size && !atomic_compare_exchange_weak(&output->size, &known, offset + size)) continue;
  return QF_OK;
}

QfStatus qf_output_append(QfOutput *output, const void *data, size_t size) {
  return qf_output_write_at(output, qf_output_size(output), data, size);
}

QfStatus qf_output_truncate(QfOutput *output, uint64_t size) {
  atomic_store(&output->size, size);
  return ftruncate(output->descriptor, (off_t)size) ? write_error(output) : QF_OK;
}

uint64_t qf_output_size(const QfOutput *output) { return atomic_load(&output->size); }

int qf_output_descriptor(const QfOutput *output) { return output->descriptor; }

static QfStatus send_to_stream(const QfOutput *output) {
  int stream = strcmp(output->name, "-") ? open(output->name, O_WRONLY | O_CLOEXEC) : dup(STDOUT_FILENO);
  ssize_t count = stream < 0 ? -1 : 0;
  uint8_t buffer[1 << 16];
  for (uint64_t done = 0; count >= 0 && done < qf_output_size(output); done += (uint64_t)count) {
    count = pread(output->descriptor, buffer, sizeof buffer, (off_t)done);
    if (count >= 0) count = write(stream, buffer, (size_t)count);
  }
  QfStatus status = count < 0 ? write_error(output) : QF_OK;
  if (stream >= 0) close(stream);
  return status;
}

QfStatus qf_output_commit(QfOutput *output) {
  if (!output->target) return send_to_stream(output);
  if (!output->temporary && link_as(output, output->target)) return QF_OK;
  if (!output->temporary && !take_temporary_name(output)) return write_error(output);
  // A network file system reports a failed write only when a descriptor is closed.
  if (close(dup(output->descriptor)) || rename(output->temporary, output->target)) return write_error(output);
  output->temporary = NULL;
  return QF_OK;
}

void qf_output_close(QfOutput *output) {
  if (!output) return;
  if (output->temporary) unlink(output->temporary);
  if (output->descriptor >= 0) close(output->descriptor);
  qf_arena_free(&output->arena);
  free(output);
}

QfStatus qf_write_file(const char *path, const void *data, size_t size) {
  QfOutput *output = NULL;
  QF_TRY(qf_output_open(path, &output));
  QfStatus status = qf_output_append(output, data, size);
  if (!status) status = qf_output_commit(output);
  qf_output_close(output);
  return status;
}

static bool same_inode(const char *path, const char *other) {
  struct stat a, b;
  return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool qf_same_file(const char *path, const char *other) {
  if (!strcmp(path, "-") || !strcmp(other, "-")) return false;
  if (!access(path, F_OK)) return same_inode(path, other);
  QfArena arena = {0};
  bool same = !strcmp(basename(copy_of(&arena, path)), basename(copy_of(&arena, other))) &&
              same_inode(dirname(copy_of(&arena, path)), dirname(copy_of(&arena, other)));
  qf_arena_free(&arena);
  return same;
}
