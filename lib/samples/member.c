// The bytes of a file, or of one member of a zip archive, read piece by piece in flat memory.
#include "samples/member.h"

#include <minizip/unzip.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
  MAX_MEMBERS = 4096,
  MAX_NAME = 4096,
  MAX_DEFLATE_RATIO = 1032,  // The format can reach no more.
  PIECE = 1 << 20,
};
#define UNUSED __attribute__((unused))
#define MAX_INFLATED_BYTES (UINT64_C(256) << 30)

// minizip reads the directory through these. It copies data a byte at a time, so we read the members ourselves.
typedef struct {
  QfBytes bytes;
  uint64_t position;
} Cursor;

static void *cursor_open(void *cursor, UNUSED const void *name, UNUSED int mode) { return cursor; }
static int cursor_succeed(UNUSED void *cursor, UNUSED void *stream) { return 0; }
static ZPOS64_T cursor_tell(void *cursor, UNUSED void *stream) { return ((Cursor *)cursor)->position; }

static uLong cursor_read(void *opaque, UNUSED void *stream, void *out_data, uLong size) {
  Cursor *cursor = opaque;
  size = QF_MIN(size, cursor->bytes.size - cursor->position);
  memcpy(out_data, cursor->bytes.data + cursor->position, size);
  cursor->position += size;
  return size;
}

static long cursor_seek(void *opaque, UNUSED void *stream, ZPOS64_T offset, int origin) {
  Cursor *cursor = opaque;
  if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += cursor->position;
  if (origin == ZLIB_FILEFUNC_SEEK_END) offset += cursor->bytes.size;
  if (offset > cursor->bytes.size) return -1;
  cursor->position = offset;
  return 0;
}

static QfStatus damaged(void) { return qf_error("the archive is damaged or cut short"); }

static QfStatus describe_member(QfArena *arena, const QfMappedFile *file, unzFile zip, QfMember *out_member) {
  char name[MAX_NAME + 1] = {0};
  unz_file_info64 info;
  if (unzGetCurrentFileInfo64(zip, &info, name, MAX_NAME, NULL, 0, NULL, 0) != UNZ_OK) return damaged();
  if (info.flag & 1) return qf_error("'%s' is encrypted", name);
  bool deflated = info.compression_method == Z_DEFLATED;
  if (!deflated && info.compression_method != 0) {
    return qf_error("'%s' is compressed by a method other than deflate; save it with numpy.savez", name);
  }
  if (unzOpenCurrentFile2(zip, NULL, NULL, /*raw=*/1) != UNZ_OK) return damaged();
  uint64_t start = unzGetCurrentFileZStreamPos64(zip);
  unzCloseCurrentFile(zip);
  if (start > file->bytes.size || info.compressed_size > file->bytes.size - start) return damaged();
  if (info.uncompressed_size > info.compressed_size * (deflated ? MAX_DEFLATE_RATIO : 1)) return damaged();
  if (deflated && info.uncompressed_size > MAX_INFLATED_BYTES) {
    return qf_error("'%s' inflates to more than the limit of 256 GiB", name);
  }
  *out_member = (QfMember){
      .name = qf_arena_copy(arena, name, strlen(name)),
      .file = file,
      .stored = {file->bytes.data + start, info.compressed_size},
      .size = info.uncompressed_size,
      .deflated = deflated,
      .has_checksum = true,
      .checksum = (uint32_t)info.crc,
  };
  return QF_OK;
}

static QfStatus list_members(QfArena *arena, const QfMappedFile *file, unzFile zip, QfMembers *members) {
  unz_global_info64 directory;
  if (unzGetGlobalInfo64(zip, &directory) != UNZ_OK) return damaged();
  if (directory.number_entry > MAX_MEMBERS) {
    return qf_error("it has more than %d arrays; stack the samples into one array for each input", MAX_MEMBERS);
  }
  for (uint64_t i = 0; i < directory.number_entry; i++) {
    if ((i ? unzGoToNextFile(zip) : unzGoToFirstFile(zip)) != UNZ_OK) return damaged();
    QfMember member;
    QF_TRY(describe_member(arena, file, zip, &member));
    QF_PUSH(arena, members, member);
  }
  return QF_OK;
}

bool qf_is_zip(QfBytes bytes) { return bytes.size >= 4 && memcmp(bytes.data, "PK", 2) == 0 && bytes.data[2] < 8; }

QfStatus qf_members_of_zip(QfArena *arena, const QfMappedFile *file, QfMembers *out_members) {
  *out_members = (QfMembers){0};
  if (file->bytes.size >= 4 && memcmp(file->bytes.data, "PK\5\6", 4) == 0) return QF_OK;  // minizip refuses these.
  Cursor cursor = {.bytes = file->bytes};
  zlib_filefunc64_def functions = {
      .zopen64_file = cursor_open,
      .zread_file = cursor_read,
      .ztell64_file = cursor_tell,
      .zseek64_file = cursor_seek,
      .zclose_file = cursor_succeed,
      .zerror_file = cursor_succeed,
      .opaque = &cursor,
  };
  unzFile zip = unzOpen2_64("", &functions);
  if (!zip) return damaged();
  QfStatus status = list_members(arena, file, zip, out_members);
  unzClose(zip);
  return status;
}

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
