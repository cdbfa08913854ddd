// Lowers the ops that put a tensor beside others or beside padding: concatenation, pack and pad.
#include <math.h>
#include <string.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"

// Of the concatenation kernels, only the one for uint8 converts its operands. It does so in float32.
static QfStatus convert_to_result(QfLowering *l, QfOperand *part) {
  const QfFormat *from = &part->format, *to = &l->format;
  if (from->channels > 1 || to->channels > 1) return qf_error("an operand or the result has a scale for each channel");
  if (from->scale == to->scale && from->zero_point == to->zero_point) return QF_OK;
  if (from->is_signed || from->bits != 8) return qf_error("an operand and the result differ in scale or zero point");
  float ratio = from->scale * (1 / to->scale), bias = (float)-from->zero_point * ratio;
  int64_t table[256];
  for (int i = 0; i < 256; i++)
    table[i] = (int64_t)fminf(fmaxf(roundf((float)i * ratio + bias) + (float)to->zero_point, 0), 255);
  part->value = qf_map_bytes(l->b, part, table);
  return QF_OK;
}

static QfStatus append(QfLowering *l, QfExtents *whole, const QfExtents *part, int axis) {
  if (part->rank != whole->rank) return qf_error("the operands differ in rank");
  for (int i = 0; i < whole->rank; i++) {
    if (i == axis) continue;
    if (!qf_extents_agree(whole->axes[i], part->axes[i])) return qf_error("the operands differ in size on axis %d", i);
    if (qf_extent_is_fixed(part->axes[i])) whole->axes[i] = part->axes[i];
  }
  whole->axes[axis] = qf_extent_sum(l->b, whole->axes[axis], part->axes[axis]);
  return qf_check_extents(whole);
}

static QfStatus join(QfLowering *l, bool on_new_axis) {
  int64_t position;
  QF_TRY(qf_read_int(l, "axis", INT32_MIN, &position));
  int count = QF_MAX((int)mlirOperationGetNumOperands(l->op), 1), axis = 0;
  MlirValue *parts = QF_NEW(l->arena, MlirValue, (size_t)count);
  QfExtents shape = {0};
  for (int i = 0; i < count; i++) {
    QfOperand part;
    QF_TRY(qf_read_like_result(l, i, QF_ANY_RANK, &part));
    QF_TRY(convert_to_result(l, &part));
    if (on_new_axis) QF_TRY(qf_insert_axis(l, position, &part));
    QF_TRY(i ? append(l, &shape, &part.shape, axis) : qf_resolve_axis(position, part.shape.rank, &axis));
    if (!i) shape = part.shape;
    parts[i] = part.value;
  }
  l->result = qf_concatenate(l->b, parts, count, axis, &shape);
  return QF_OK;
}

QfStatus qf_lower_concatenation(QfLowering *l) {
  if (strcmp(qf_as_string(qf_attr(l->op, "fused_activation_function"), "NONE"), "NONE") != 0)
    return qf_error("the runtime has no concatenation with a fused activation");
  return join(l, false);
}

QfStatus qf_lower_pack(QfLowering *l) { return join(l, true); }

// Operand 2 if there is one, and otherwise a real zero.
static QfStatus read_fill(QfLowering *l, MlirValue *out_fill) {
  const QfFormat *format = &l->format;
  if (format->channels > 1) return qf_error("the result has a scale for each channel");
  if (!qf_operand(l->op, 2).ptr) {
    *out_fill = qf_number(l->b, format->storage, (double)format->zero_point);
    return QF_OK;
  }
  QfOperand fill;
  MlirValue origin[QF_MAX_LOWERED_RANK] = {0};
  QF_TRY(qf_read_like_result(l, 2, QF_ANY_RANK, &fill));
  if (qf_type_of(fill.value).count != 1) return qf_error("operand 2 is not one value");
  if (fill.format.scale != format->scale || fill.format.zero_point != format->zero_point)
    return qf_error("operand 2 and the result differ in scale or zero point");
  for (int i = 0; i < fill.shape.rank; i++) origin[i] = qf_index(l->b, 0);
  *out_fill = qf_extract(l->b, fill.value, origin, fill.shape.rank);
  return QF_OK;
}

QfStatus qf_lower_pad(QfLowering *l) {
  QfOperand x;
  QfIndices widths;
  MlirValue fill = {0};
  QF_TRY(qf_read_like_result(l, 0, QF_ANY_RANK, &x));
  QF_TRY(qf_read_indices(l, 1, 2 * x.shape.rank, &widths));
  QF_TRY(read_fill(l, &fill));
  int64_t sides[2][QF_MAX_LOWERED_RANK] = {0};
  for (int i = 0; i < widths.count; i++) {
    if (widths.items[i] < 0) return qf_error("a padding is negative");
    sides[i % 2][i / 2] = widths.items[i];
  }
  l->result = qf_pad(l->b, x.value, sides[0], sides[1], fill);
  return QF_OK;
}
