// The directory of a zip archive, zip64 included.
#ifndef QF_SAMPLES_ZIP_H
#define QF_SAMPLES_ZIP_H

#include "samples/member.h"

// In one file. Each costs half a kilobyte while the file is open.
enum { QF_MAX_ARRAYS = 1 << 17 };

typedef QF_VEC(QfMember) QfMembers;

bool qf_is_zip(QfBytes bytes);
// The members borrow the file. Their names go to the arena.
QfStatus qf_members_of_zip(QfArena *arena, const QfMappedFile *file, QfMembers *out_members);

#endif
