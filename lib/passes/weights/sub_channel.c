// qf-convert-to-sub-channel: moves block scales from an attribute into MLIR's sub-channel quantized type.
#include <math.h>
#include <mlir-c/Dialect/Quant.h>

#include "constants/deferred.h"

static QfStatus sub_channel_type(QfArena *arena, MlirValue value, const QfBlocks *blocks, MlirType *out_element) {
  float *scales = QF_NEW(arena, float, blocks->count);
  for (size_t i = 0; i < blocks->count; i++) {
    scales[i] = qf_float16_to_float(blocks->scales[i]);
    if (!(scales[i] > 0 && isfinite(scales[i]))) return qf_error("block %zu has the scale %g", i, scales[i]);
  }
  QfTensorType type = qf_type_of(value);
  int32_t axes[QF_MAX_TENSOR_RANK];
  int64_t sizes[QF_MAX_TENSOR_RANK];
  for (int axis = 0; axis < type.rank; axis++) {
    axes[axis] = axis;
    sizes[axis] = axis == type.rank - 1 ? (int64_t)blocks->size : 1;
    type.shape[axis] /= sizes[axis];
  }
  MlirType f32 = mlirF32TypeGet(mlirValueGetContext(value)), storage = mlirQuantizedTypeGetStorageType(type.element);
  MlirAttribute scale_elements =
      mlirDenseElementsAttrFloatGet(qf_tensor_type_get(type.rank, type.shape, f32), (intptr_t)blocks->count, scales);
  MlirAttribute zero_points =
      mlirDenseElementsAttrSplatGet(qf_tensor_type_get(type.rank, type.shape, storage), mlirIntegerAttrGet(storage, 0));
  *out_element = mlirUniformQuantizedSubChannelTypeGet(
      mlirQuantizedTypeGetFlags(type.element), storage, f32, scale_elements, zero_points, type.rank, axes, sizes,
      mlirQuantizedTypeGetStorageTypeMin(type.element), mlirQuantizedTypeGetStorageTypeMax(type.element));
  return QF_OK;
}

static QfStatus convert(QfPassRun *run, MlirValue value) {
  QfBlocks blocks;
  QF_TRY(qf_blocks_of(&run->arena, value, &blocks));
  if (!blocks.count) return qf_error("an empty tensor has no blocks");
  QF_EACH_USE (use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (qf_is_call(user) || qf_is_return(user))
      return qf_error("a blockwise weight that leaves its function cannot change its type");
  }
  MlirType element = {0};
  QF_TRY(sub_channel_type(&run->arena, value, &blocks, &element));
  // The evaluator of deferred weights reads the attributes that are about to go.
  if (qf_is_deferred(value)) QF_TRY(qf_fold_weight(run->job, qf_producer(value), &value));
  MlirOperation op = qf_producer(value);
  MlirType type = qf_with_element(mlirValueGetType(value), element);
  mlirValueSetType(value, type);
  qf_set_attr(op, "qtype", mlirTypeAttrGet(type));
  qf_set_attr(op, QF_BLOCK_SIZE, (MlirAttribute){0});
  qf_set_attr(op, QF_BLOCK_SCALES, (MlirAttribute){0});
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  QfOps ops = qf_ops_within(&run->arena, run->root);
  QF_EACH (op, &ops) {
    if (!qf_has_attr(*op, QF_BLOCK_SIZE)) continue;
    if (mlirOperationGetNumResults(*op) != 1) return qf_pass_error(run, *op, "a blockwise weight has one result");
    QF_TRY(qf_pass_at(run, *op, convert(run, qf_result(*op, 0))));
  }
  return QF_OK;
}

const QfPass qf_convert_to_sub_channel = {
    .name = "qf-convert-to-sub-channel",
    .summary = "Give blockwise weights MLIR's sub-channel quantized type",
    .description =
        "Blockwise weights keep their scales in `qf.block_scales`, because a type that holds millions of scales is "
        "slow "
        "to make and to print. This pass moves them into the type, for tools that expect them there, and folds a "
        "deferred weight. Run it last: `quantfold export` reads only the attribute.",
    .run = run,
};
