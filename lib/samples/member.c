// The bytes of a file, or of one member of a zip archive, read piece by piece in flat memory.
#include "samples/member.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { PIECE = 1 << 20 };

static QfStatus damaged(void) { return qf_error("the archive's compressed data is damaged"); }

QfMember qf_member_of_file(const QfMappedFile *file, const char *name) {
  return (QfMember){.name = name, .file = file, .stored = file->bytes, .size = file->bytes.size};
}

void qf_member_rest(QfMember *member) {
  if (member->inflater) inflateEnd(member->inflater);
  free(member->inflater);
  member->inflater = NULL;
  member->position = member->running_checksum = 0;
}

static QfStatus inflate_piece(QfMember *member, uint8_t *out_data, size_t size) {
  if (!member->inflater) {
    member->inflater = qf_alloc(1, sizeof(z_stream));
    if (inflateInit2(member->inflater, -MAX_WBITS) != Z_OK) return qf_error("zlib cannot start");
  }
  z_stream *stream = member->inflater;
  stream->next_out = out_data;
  stream->avail_out = (uInt)size;
  while (stream->avail_out) {
    stream->next_in = (Bytef *)member->stored.data + stream->total_in;
    stream->avail_in = (uInt)QF_MIN(member->stored.size - stream->total_in, PIECE);
    int result = inflate(stream, Z_NO_FLUSH);
    if (result != Z_OK && (result != Z_STREAM_END || stream->avail_out)) return damaged();
  }
  return QF_OK;
}

static QfStatus read_piece(QfMember *member, uint64_t offset, uint8_t *out_data, size_t size) {
  if (member->deflated) {
    QF_TRY(inflate_piece(member, out_data, size));
  } else {
    memcpy(out_data, member->stored.data + offset, size);
  }
  // A read that jumps brings in the pages around it too.
  member->unreleased += offset == member->position ? size : QF_MAX(size, PIECE / 64);
  if (member->unreleased >= PIECE) {
    qf_mapped_file_release(member->file, member->stored.data, member->stored.size);
    member->unreleased = 0;
  }
  if (offset != member->position) return QF_OK;
  member->position += size;
  if (!member->has_checksum) return QF_OK;
  member->running_checksum = (uint32_t)crc32_z(member->running_checksum, out_data, size);
  if (member->position < member->size || member->running_checksum == member->checksum) return QF_OK;
  return qf_error("the archive is damaged: a checksum is wrong");
}

QfStatus qf_member_read(QfMember *member, uint64_t offset, void *out_data, size_t size) {
  if (offset > member->size || size > member->size - offset) return qf_error("it is cut short");
  if (offset < member->position) qf_member_rest(member);
  // Stored bytes can be jumped over, but that forfeits the checksum: too high a price for a header.
  while (member->position < offset && (member->deflated || offset <= PIECE / 16)) {
    uint8_t skipped[1 << 14];
    QF_TRY(read_piece(member, member->position, skipped, QF_MIN(offset - member->position, sizeof skipped)));
  }
  for (size_t done = 0; done < size; done += PIECE) {
    QF_TRY(read_piece(member, offset + done, (uint8_t *)out_data + done, QF_MIN(size - done, PIECE)));
  }
  return QF_OK;
}
