// A model as source code, for a program that has no file system.
#ifndef QF_BOARD_C_ARRAY_H
#define QF_BOARD_C_ARRAY_H

#include <mlir-c/IR.h>

#include "board/micro_arena.h"
#include "support/output.h"
#include "support/text.h"
#include "tflite/model.h"

// "dir/model.h" for "dir/model.cc", and likewise for .c, .cpp and .cxx. NULL for any other path.
const char *qf_header_path(QfArena *arena, const char *path);

typedef struct {
  const char *path;  // Of the source file, after which everything in the code is named.
  const QfModel *model;
  MlirModule module;   // Of the model.
  QfMicroArena arena;  // Of 0 bytes unless the model is for LiteRT Micro.
} QfCArray;

// Neither file needs the other to compile, nor any header of a runtime.
QfStatus qf_c_array_write_source(const QfCArray *array, QfOutput *output);
QfStatus qf_c_array_write_header(const QfCArray *array, QfOutput *output);

#endif
