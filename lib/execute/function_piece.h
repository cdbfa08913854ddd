// A new function that is filled with copies of some ops of another, and takes what they lack as arguments.
#ifndef QF_EXECUTE_FUNCTION_PIECE_H
#define QF_EXECUTE_FUNCTION_PIECE_H

#include "ir/builder.h"
#include "support/map.h"

typedef struct {
  QfArena *arena;
  const QfMap *aliases;  // From an original value to a repeatable one that is the same.
  MlirOperation function;
  QfBuilder builder;
  QfMap copies;       // From an original value to its copy.
  QfValues borrowed;  // The original values that became arguments, in order.
  QfValues defined;   // The original values that were copied, in order.
  QfValues results;
} QfFunctionPiece;

// Whether the op gives the same at any time, so that each piece that needs it can have a copy of its own: constants,
// what merely unpacks them, and handles.
bool qf_is_repeatable(MlirOperation op);

bool qf_is_random(MlirOperation op);

QfFunctionPiece qf_function_piece_begin(QfArena *arena, const QfMap *aliases, MlirLocation location);
// An argument that stands for no original value.
MlirValue qf_function_piece_add_argument(QfFunctionPiece *piece, MlirType type);
// What stands for an original value: its copy, a new copy if it is repeatable, or a new argument.
MlirValue qf_function_piece_value(QfFunctionPiece *piece, MlirValue original);
void qf_function_piece_copy_op(QfFunctionPiece *piece, MlirOperation op);
// Adds an original value to the results.
void qf_function_piece_return(QfFunctionPiece *piece, MlirValue original);
// Returns `results`, and gives the function to the module.
void qf_function_piece_end(QfFunctionPiece *piece, MlirModule module, const char *name);

#endif
