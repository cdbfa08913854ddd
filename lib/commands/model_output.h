// Where -o puts a model: in a file of its own, or in a C array with its header.
#ifndef QF_COMMANDS_MODEL_OUTPUT_H
#define QF_COMMANDS_MODEL_OUTPUT_H

#include "board/micro_arena.h"
#include "support/output.h"
#include "targets/target.h"

typedef struct {
  const char *path;
  QfOutput *model;            // Takes the model's bytes.
  QfOutput *source, *header;  // NULL unless the path is that of C or C++ source.
} QfModelOutput;

// What the summary says of the result's memory on a board.
typedef struct {
  QfMicroArena arena;  // Of 0 bytes unless the target is LiteRT Micro.
  const char *header;  // The header's path, if there is one.
} QfBoardFacts;

// The caller closes the output, also after an error.
QfStatus qf_model_output_open(const char *path, QfModelOutput *out_output);
// Once the model is written. The facts go to the arena.
QfStatus qf_model_output_commit(QfModelOutput *output, const QfTarget *target, QfArena *arena, QfBoardFacts *out_facts);
// Does nothing to `{0}`.
void qf_model_output_close(QfModelOutput *output);

#endif
