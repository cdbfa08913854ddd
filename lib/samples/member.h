// The bytes of a file, or of one member of a zip archive, read piece by piece in flat memory.
#ifndef QF_SAMPLES_MEMBER_H
#define QF_SAMPLES_MEMBER_H

#include "support/mapped_file.h"

typedef struct {
  const char *name;
  const QfMappedFile *file;
  QfBytes stored;
  uint64_t size;  // Once inflated.
  bool deflated, has_checksum;
  uint32_t checksum;

  // The state of reading.
  struct z_stream_s *inflater;
  uint64_t position;  // `running_checksum` covers the bytes up to here.
  uint32_t running_checksum;
  uint64_t unreleased;
} QfMember;

QfMember qf_member_of_file(const QfMappedFile *file, const char *name);

// Going forward is cheap; going back in a deflated member starts it again. The checksum is tested when the last byte
// of a pass from the start has been read.
QfStatus qf_member_read(QfMember *member, uint64_t offset, void *out_data, size_t size);
// Frees the state of reading. The member can still be read.
void qf_member_rest(QfMember *member);

#endif
