// What each output of a float model means to its application: given by flags, or assumed from what the model shows.
#ifndef QF_SCORE_MEANINGS_H
#define QF_SCORE_MEANINGS_H

#include "ops/output_use.h"
#include "samples/labels.h"
#include "score/parts.h"

// `{0}` is plain values in one part.
typedef struct {
  QfOutputUse use;
  bool is_given;
  const char *evidence;    // For a use that is assumed: "the graph ends in it". NULL if there is none.
  bool is_applied;         // The graph has taken the softmax or the sigmoid already.
  bool is_language_model;  // The classes are tokens.
  QfDivisions divisions;   // Along which plain values may fall into parts.
} QfMeaning;

typedef struct {
  const QfStrings *flags;  // Of --output-use.
  const QfLabels *labels;  // May be NULL.
  size_t sample_count;     // Of the data that the labels are for.
  bool needs_classes;      // A budget counts decisions, so a lone output of unknown use is taken to hold class scores.
} QfMeaningHints;

// By entry and position, as in the module's interface.
typedef const QfMeaning *const *QfMeanings;

// The result lives in the arena. A flag that names no output is wrong usage.
QfStatus qf_meanings_read(QfArena *arena, MlirModule module, const QfMeaningHints *hints, QfMeanings *out_meanings);

#endif
