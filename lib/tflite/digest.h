// Tells whether the ops of a model have changed since its import.
#ifndef QF_TFLITE_DIGEST_H
#define QF_TFLITE_DIGEST_H

#include "tflite/forms.h"

// Matches no digest.
#define QF_NO_DIGEST (-1)
// A digest of the ops, their types and their versions. While it stays the same, so does all that derives from them.
int64_t qf_ops_digest(QfArena *arena, const QfElementTypes *types, const QfOps *functions);

#endif
