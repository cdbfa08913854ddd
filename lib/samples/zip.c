// The directory of a zip archive, zip64 included.
//
// No library serves: libzip loads libcrypto, which would slow the start of every command, and Debian's minizip fails on
// zip64 entries.
#include "samples/zip.h"

#include <string.h>

enum {
  MAX_DEFLATE_RATIO = 1032,  // The format can reach no more.
  END_SIZE = 22,
  LOCATOR_SIZE = 20,
  STORED = 0,
  DEFLATED = 8,
  ENCRYPTED = 1,
  ZIP64_FIELD = 1,
};
#define MAX_INFLATED_BYTES (UINT64_C(256) << 30)

// Past the end it gives zeros, and remembers that.
typedef struct {
  QfBytes bytes;
  uint64_t position;
  bool failed;
} Cursor;

static QfBytes take(Cursor *cursor, uint64_t size) {
  cursor->failed |= cursor->position > cursor->bytes.size || size > cursor->bytes.size - cursor->position;
  if (cursor->failed) return (QfBytes){cursor->bytes.data, 0};
  cursor->position += size;
  return (QfBytes){cursor->bytes.data + cursor->position - size, size};
}

static uint64_t number(Cursor *cursor, size_t size) {
  QfBytes bytes = take(cursor, size);
  uint64_t value = 0;
  for (size_t i = bytes.size; i-- > 0;) value = value << 8 | bytes.data[i];
  return value;
}

static bool has_signature(Cursor *cursor, const char *signature) {
  QfBytes bytes = take(cursor, 4);
  cursor->failed |= bytes.size < 4 || memcmp(bytes.data, signature, 4) != 0;
  return !cursor->failed;
}

static QfStatus damaged(void) { return qf_error("the archive is damaged or cut short"); }

bool qf_is_zip(QfBytes bytes) { return bytes.size >= 4 && memcmp(bytes.data, "PK", 2) == 0 && bytes.data[2] < 8; }

static QfStatus find_directory(QfBytes file, Cursor *out_directory, uint64_t *out_count) {
  // A comment may follow the end record.
  Cursor end = {.failed = true};
  for (size_t back = END_SIZE; end.failed && back <= QF_MIN(file.size, END_SIZE + UINT16_MAX); back++) {
    end = (Cursor){.bytes = file, .position = file.size - back};
    has_signature(&end, "PK\5\6");
  }
  if (end.failed) return damaged();
  Cursor locator = {.bytes = file, .position = end.position - 4 - LOCATOR_SIZE};
  bool is_zip64 = has_signature(&locator, "PK\6\7");
  if (is_zip64) {
    take(&locator, 4);
    end.position = number(&locator, 8);
    has_signature(&end, "PK\6\6");
  }
  take(&end, is_zip64 ? 28 : 6);  // Versions and disks.
  *out_count = number(&end, is_zip64 ? 8 : 2);
  take(&end, is_zip64 ? 8 : 4);
  *out_directory = (Cursor){.bytes = file, .position = number(&end, is_zip64 ? 8 : 4)};
  return end.failed ? damaged() : QF_OK;
}

// The numbers that did not fit in 32 bits, in the order in which an extra field holds them.
static void read_zip64_numbers(Cursor extra, uint64_t *const numbers[3]) {
  while (!extra.failed) {
    uint64_t kind = number(&extra, 2);
    Cursor field = {.bytes = take(&extra, number(&extra, 2))};
    for (int i = 0; kind == ZIP64_FIELD && i < 3; i++) {
      if (*numbers[i] == UINT32_MAX) *numbers[i] = number(&field, 8);
    }
  }
}

// Lowers `first_offset` to where the member starts.
static QfStatus read_entry(QfArena *arena, Cursor *directory, QfMember *member, uint64_t *first_offset) {
  has_signature(directory, "PK\1\2");
  take(directory, 4);  // Versions.
  uint64_t flags = number(directory, 2);
  uint64_t method = number(directory, 2);
  take(directory, 4);  // The time.
  member->checksum = (uint32_t)number(directory, 4);
  uint64_t stored_size = number(directory, 4);
  member->size = number(directory, 4);
  uint64_t lengths[3];  // Of the name, the extra fields and the comment.
  for (int i = 0; i < 3; i++) lengths[i] = number(directory, 2);
  take(directory, 8);  // The disk and the attributes.
  Cursor local = {.bytes = directory->bytes, .position = number(directory, 4)};
  QfBytes name = take(directory, lengths[0]);
  read_zip64_numbers((Cursor){.bytes = take(directory, lengths[1])},
                     (uint64_t *[]){&member->size, &stored_size, &local.position});
  take(directory, lengths[2]);

  *first_offset = QF_MIN(*first_offset, local.position);
  has_signature(&local, "PK\3\4");
  take(&local, 22);  // What the directory has told.
  uint64_t local_name_length = number(&local, 2);
  take(&local, local_name_length + number(&local, 2));
  member->stored = take(&local, stored_size);
  if (directory->failed || local.failed) return damaged();

  member->name = qf_arena_copy(arena, name.data, name.size);
  member->deflated = method == DEFLATED;
  if (flags & ENCRYPTED) return qf_error("'%s' is encrypted", member->name);
  if (method != STORED && method != DEFLATED) {
    return qf_error("'%s' is compressed by a method other than deflate; save it with numpy.savez", member->name);
  }
  if (member->size > stored_size * (member->deflated ? MAX_DEFLATE_RATIO : 1)) return damaged();
  if (member->deflated && member->size > MAX_INFLATED_BYTES) {
    return qf_error("'%s' inflates to more than the limit of 256 GiB", member->name);
  }
  return QF_OK;
}

QfStatus qf_members_of_zip(QfArena *arena, const QfMappedFile *file, QfMembers *out_members) {
  *out_members = (QfMembers){0};
  Cursor directory = {0};
  uint64_t count = 0;
  QF_TRY(find_directory(file->bytes, &directory, &count));
  if (count > QF_MAX_ARRAYS) {
    return qf_error("it has more than %d arrays; stack the samples into one array for each input", QF_MAX_ARRAYS);
  }
  uint64_t first_offset = directory.position;
  for (uint64_t i = 0; i < count; i++) {
    QfMember member = {.file = file, .has_checksum = true};
    QF_TRY(read_entry(arena, &directory, &member, &first_offset));
    QF_PUSH(arena, out_members, member);
  }
  // Only the last of several archives can be found.
  if (first_offset) return qf_error("it holds several archives, one after the other; call numpy.savez once for a file");
  return QF_OK;
}
