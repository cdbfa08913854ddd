// A language model with no caches: it takes a window of tokens, and gives the logits of each one's successor.
#ifndef QF_EXECUTE_PLAIN_DECODER_H
#define QF_EXECUTE_PLAIN_DECODER_H

#include "execute/session.h"

typedef struct {
  const QfInterface *interface;
  size_t tokens, logits;  // Among the ports of its first entry.
  size_t length;          // Of a window.
  size_t width;           // Of a row of logits.
  size_t vocabulary;      // The ids that it takes; no more than the width.
} QfPlainDecoder;

// `length` is for a model that takes any. The error says what the model lacks.
QfStatus qf_plain_decoder_find(const QfInterface *interface, MlirModule module, size_t length,
                               QfPlainDecoder *out_decoder);
// A window of tokens, with the mask and the positions that the model may take too. It lives in the arena.
QfSample qf_plain_decoder_sample(QfArena *arena, const QfPlainDecoder *decoder, const char *name,
                                 const int32_t *tokens);
// A row of logits for each token, valid until the session's next call.
QfStatus qf_plain_decoder_run(const QfPlainDecoder *decoder, QfSession *session, const int32_t *tokens,
                              const float **out_logits);
// Refuses an encoder, whose tokens see those after them.
QfStatus qf_plain_decoder_check(const QfPlainDecoder *decoder, QfSession *session);

#endif
