// How an application reads a model's output: as the user says, or as the ops before the output show.
#ifndef QF_OPS_OUTPUT_USE_H
#define QF_OPS_OUTPUT_USE_H

#include "ir/ops.h"
#include "support/options.h"

typedef enum { QF_USE_VALUES, QF_USE_SOFTMAX, QF_USE_SIGMOID, QF_USE_COSINE, QF_USE_COUNT } QfOutputUse;
extern const char *const qf_output_use_names[QF_USE_COUNT];

// Beyond this logit, a sigmoid is within 0.0004 of 0 or 1.
#define QF_SIGMOID_FLAT 8.0

#define QF_OUTPUT_USE_OPTION(Type, field)                                                                   \
  QF_LIST_OPTION(Type, field, "output-use",                                                                 \
                 "How the application reads an output, or all of them: values, softmax, sigmoid or cosine", \
                 .metavar = "[NAME=]USE")

// The parsed flags. `{0}` has none.
typedef QF_VEC(struct QfGivenUse {
  const char *name;  // NULL for every output.
  QfOutputUse use;
  bool is_matched;
}) QfGivenUses;

// Wrong usage is an error. The result lives in the arena.
QfStatus qf_parse_output_uses(QfArena *arena, const QfStrings *flags, QfGivenUses *out_uses);
// False if no flag speaks of the output. A flag with a name outranks one without. `port` may be NULL.
bool qf_given_output_use(QfGivenUses *uses, const char *port, MlirValue output, QfOutputUse *out_use);
// After all outputs have been asked for: fails if a name matched none.
QfStatus qf_check_uses_matched(const QfGivenUses *uses);

typedef struct {
  QfOutputUse use;
  bool is_applied;  // The values are probabilities or unit vectors already.
} QfGraphUse;

// What the last ops that compute say of a value; QF_USE_VALUES if they say nothing.
QfGraphUse qf_use_in_graph(MlirValue value);

#endif
