// Messages to and from the worker: five numbers over a socket, and arrays in shared memory.
#include "runtime/link.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAYLOAD_ALIGNMENT = 64, FIRST_SIZE = 1 << 16 };

typedef struct {
  int64_t kind_or_failed, first_or_value, second, arrays, size;
} Message;

typedef struct {
  int64_t type, rank, sizes[22];
} ArrayHeader;

static QfStatus reserve(QfWorkerLink *link, size_t size) {
  if (size <= link->size) return QF_OK;
  struct stat file;
  if (fstat(link->memory, &file) || ((size_t)file.st_size < size && ftruncate(link->memory, (off_t)size))) {
    return qf_errno_error("cannot get %zu bytes of shared memory", size);
  }
  void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, link->memory, 0);
  if (bytes == MAP_FAILED) return qf_errno_error("cannot map %zu bytes of shared memory", size);
  if (link->bytes) munmap(link->bytes, link->size);
  link->bytes = bytes;
  link->size = size;
  return QF_OK;
}

QfStatus qf_worker_link_open(const char *python, QfWorkerLink *out_link) {
  *out_link = (QfWorkerLink){.socket = -1, .memory = memfd_create("quantfold-tensors", MFD_CLOEXEC)};
  int ends[2];
  if (out_link->memory < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
    return qf_errno_error("cannot start LiteRT");
  out_link->socket = ends[0];
  QfStatus status = reserve(out_link, FIRST_SIZE);
  if (!status) status = qf_child_start(python, ends[1], out_link->memory, &out_link->child);
  close(ends[1]);
  return status;
}

void qf_worker_link_close(QfWorkerLink *link) {
  qf_child_stop(&link->child);
  if (link->bytes) munmap(link->bytes, link->size);
  if (link->socket >= 0) close(link->socket);
  if (link->memory >= 0) close(link->memory);
}

static size_t padded(size_t size) { return (size + PAYLOAD_ALIGNMENT - 1) / PAYLOAD_ALIGNMENT * PAYLOAD_ALIGNMENT; }

QfStatus qf_worker_link_put(QfWorkerLink *link, const QfArray *array) {
  if (!link->put) link->offset = link->left = 0;
  size_t size = qf_dims_count(&array->dims) * qf_dtype(array->type)->size, start = link->offset + sizeof(ArrayHeader);
  QfStatus status = reserve(link, start + padded(size));
  link->put = status ? 0 : link->put + 1;
  QF_TRY(status);
  ArrayHeader header = {.type = array->type, .rank = array->dims.rank};
  memcpy(header.sizes, array->dims.sizes, sizeof array->dims.sizes);
  memcpy(link->bytes + link->offset, &header, sizeof header);
  if (size) memcpy(link->bytes + start, array->data, size);
  link->offset = start + padded(size);
  return QF_OK;
}

static QfStatus garbled(void) { return qf_error("LiteRT's process gave a garbled answer"); }

// A model that is bad enough can make LiteRT write anywhere in its process, so nothing here is trusted.
QfStatus qf_worker_link_take(QfWorkerLink *link, QfArray *out_array) {
  ArrayHeader header;
  size_t start = link->offset + sizeof header;
  if (!link->left || start > link->size) return garbled();
  memcpy(&header, link->bytes + link->offset, sizeof header);
  if (header.type < 0 || header.type >= QF_DTYPE_COUNT || header.rank < 0 || header.rank > QF_DIMS_MAX)
    return garbled();
  *out_array = (QfArray){.type = (QfDtype)header.type, .dims.rank = (int)header.rank, .data = link->bytes + start};
  memcpy(out_array->dims.sizes, header.sizes, (size_t)header.rank * sizeof(int64_t));
  size_t count = qf_dims_count(&out_array->dims), element_size = qf_dtype(out_array->type)->size;
  if (count > (link->size - start) / element_size) return garbled();
  link->offset = start + padded(count * element_size);
  link->left--;
  return QF_OK;
}

static bool send_message(int socket, Message message, const int *descriptor) {
  union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
  } control = {.space = {0}};
  struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message}, .msg_iovlen = 1};
  if (descriptor) {
    control.header =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), descriptor, sizeof(int));
    packet.msg_control = &control;
    packet.msg_controllen = sizeof control;
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) == sizeof message;
}

QfStatus qf_worker_link_call(QfWorkerLink *link, QfRequest request, int64_t *out_value) {
  Message reply, message = {request.kind, request.first, request.second, (int64_t)link->put, (int64_t)link->size};
  link->put = link->offset = link->left = 0;
  if (!send_message(link->socket, message, request.descriptor) ||
      TEMP_FAILURE_RETRY(recv(link->socket, &reply, sizeof reply, 0)) != sizeof reply) {
    return qf_child_death(&link->child);
  }
  QF_TRY(reserve(link, (size_t)reply.size));
  link->left = (size_t)reply.arrays;
  if (out_value) *out_value = reply.first_or_value;
  if (!reply.kind_or_failed) return QF_OK;
  QfArray text;
  QF_TRY(qf_worker_link_take(link, &text));
  return qf_error("%.*s", (int)QF_MIN(qf_dims_count(&text.dims), 2000), (const char *)text.data);
}
