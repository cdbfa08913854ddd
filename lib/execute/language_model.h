// Feeds a window of tokens to a model with prefill and decode signatures, and fills in positions, mask and caches.
#ifndef QF_EXECUTE_LANGUAGE_MODEL_H
#define QF_EXECUTE_LANGUAGE_MODEL_H

#include "execute/interface.h"

typedef struct QfLanguageModel QfLanguageModel;

// NULL unless the model has a `decode` signature that takes nothing but tokens, positions, a mask and caches that it
// also returns. Signatures of that form whose names start with `prefill` are used too. It lives in the arena.
const QfLanguageModel *qf_language_model_find(QfArena *arena, const QfInterface *interface);

// The fewest tokens that a prefill signature takes; 1 without any.
size_t qf_language_model_shortest_prefill(const QfLanguageModel *model);

// The number of its logits; 0 if it gives none.
size_t qf_language_model_vocabulary(const QfLanguageModel *model);
// The most tokens that its caches hold; SIZE_MAX if that is not known.
size_t qf_language_model_capacity(const QfLanguageModel *model);

// A window on its way through a model. First the caches are filled with all its tokens; then chosen tokens go through
// decode once more, where the mask hides all that follows them.
typedef struct {
  const QfLanguageModel *model;
  const int32_t *tokens;
  size_t count, stride;
  size_t filled;  // Tokens that are in the caches.
  size_t scored;  // The next token to decode for its logits.
  QfArray *caches;
  bool only_decodes;  // See QfPace.
} QfTokenWindow;

typedef struct {
  size_t entry;
  QfArray *inputs;
  bool *unwanted;      // By output.
  int32_t next_token;  // -1 while the caches are filled.
  const struct QfTokenEntry *feed;
} QfWindowRun;

// The caches go to the arena. The tokens must outlive the window.
QfStatus qf_token_window_begin(QfArena *arena, const QfLanguageModel *model, const QfArray *tokens, size_t stride,
                               QfTokenWindow *out_window);
// False after the last run. What the run holds goes to the arena.
bool qf_token_window_next(QfTokenWindow *window, QfArena *arena, QfWindowRun *out_run);
// Keeps the caches among a run's outputs, and leaves arrays of no elements in their place.
QfStatus qf_token_window_take_outputs(QfTokenWindow *window, const QfWindowRun *run, QfArray *outputs);

#endif
