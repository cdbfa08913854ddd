// A new function that is filled with copies of some ops of another, and takes what they lack as arguments.
#include "execute/function_piece.h"

#include "constants/deferred.h"
#include "ir/tensors.h"
#include "ir/types.h"
#include "ops/table.h"
#include "ops/views.h"

enum { MAX_UNPACKINGS = 3 };

bool qf_is_repeatable(MlirOperation op) {
  for (int i = 0; i < MAX_UNPACKINGS; i++) {
    if (qf_has_attr(op, QF_FOLD) || qf_is_view(op, QF_VIEW_DEQUANTIZE | QF_VIEW_DENSIFY))
      op = qf_producer(qf_operand(op, 0));
  }
  return op.ptr && !mlirOperationGetNumOperands(op) && mlirOperationGetNumResults(op) == 1 && !qf_is_custom(op);
}

bool qf_is_random(MlirOperation op) {
  const QfOpRow *row = qf_op_row(op);
  return row && row->random;
}

QfFunctionPiece qf_function_piece_begin(QfArena *arena, const QfMap *aliases, MlirLocation location) {
  MlirOperationState state = mlirOperationStateGet(qf_ref("func.func"), location);
  MlirRegion region = mlirRegionCreate();
  mlirOperationStateAddOwnedRegions(&state, 1, &region);
  MlirOperation function = mlirOperationCreate(&state);
  return (QfFunctionPiece){.arena = arena,
                           .aliases = aliases,
                           .function = function,
                           .builder = qf_builder_at_end(qf_add_block(function, 0, NULL, 0), location)};
}

MlirValue qf_function_piece_add_argument(QfFunctionPiece *piece, MlirType type) {
  return mlirBlockAddArgument(piece->builder.block, type, piece->builder.location);
}

MlirValue qf_function_piece_value(QfFunctionPiece *piece, MlirValue original) {
  const void *alias = qf_map_get(piece->aliases, QF_KEY(original));
  if (alias) original.ptr = alias;
  if (!qf_map_get(&piece->copies, QF_KEY(original))) {
    if (qf_is_repeatable(qf_producer(original))) {
      qf_function_piece_copy_op(piece, qf_producer(original));
    } else {
      qf_map_put(piece->arena, &piece->copies, QF_KEY(original),
                 qf_function_piece_add_argument(piece, mlirValueGetType(original)).ptr);
      QF_PUSH(piece->arena, &piece->borrowed, original);
    }
  }
  return (MlirValue){qf_map_get(&piece->copies, QF_KEY(original))};
}

void qf_function_piece_copy_op(QfFunctionPiece *piece, MlirOperation op) {
  MlirOperation copy = mlirOperationClone(op);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    mlirOperationSetOperand(copy, i, qf_function_piece_value(piece, mlirOperationGetOperand(op, i)));
  }
  // With both seeds 0, the kernel would take its own from the system.
  if (qf_is_random(op) && !qf_as_int(qf_attr(op, "seed"), 0) && !qf_as_int(qf_attr(op, "seed2"), 0)) {
    qf_set_attr(copy, "seed",
                qf_int_attr(piece->builder.context, 64, 1 + QF_MAX(qf_tensor_index(qf_result(op, 0)), 0)));
  }
  mlirBlockAppendOwnedOperation(piece->builder.block, copy);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    qf_map_put(piece->arena, &piece->copies, QF_KEY(qf_result(op, i)), qf_result(copy, i).ptr);
    QF_PUSH(piece->arena, &piece->defined, qf_result(op, i));
  }
}

void qf_function_piece_return(QfFunctionPiece *piece, MlirValue original) {
  MlirValue value = qf_function_piece_value(piece, original);
  // XNNPACK unpacks constants when it loads them, and never writes such a tensor. It does write what is made of one.
  if (qf_is_f32(original) && qf_is_repeatable(qf_producer(original)) && qf_operand(qf_producer(original), 0).ptr) {
    value = qf_build_value(&piece->builder, (QfOpSpec){.name = "tfl.maximum",
                                                       .operands = QF_VALUES(value, value),
                                                       .results = QF_TYPES(mlirValueGetType(value))});
  }
  QF_PUSH(piece->arena, &piece->results, value);
}

void qf_function_piece_end(QfFunctionPiece *piece, MlirModule module, const char *name) {
  qf_build(&piece->builder,
           (QfOpSpec){.name = "func.return", .operands = {piece->results.items, piece->results.count}});
  qf_set_attr(piece->function, "sym_name", qf_string_attr(piece->builder.context, name));
  qf_function_update_type(piece->function);
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), piece->function);
  // LiteRT first prepares every subgraph with the sizes that the file gives for dynamic ones.
  QF_EACH (original, &piece->borrowed) {
    if (qf_type_of(*original).count < 0)
      qf_tensor_set_info(qf_function_piece_value(piece, *original), qf_tensor_info(*original));
  }
}
