// Reads `qf.balance`, and checks it against a weight's shape and scales.
#include "constants/balanced.h"

#include <string.h>

const char *const qf_balance_names[] = {"", "kernels", "rows", "channels"};

QfBalanceKind qf_balance_kind(MlirOperation op) {
  const char *name = qf_as_string(qf_attr(op, QF_BALANCE), "");
  for (int kind = 0; kind < QF_BALANCE_KIND_COUNT; kind++)
    if (!strcmp(name, qf_balance_names[kind])) return (QfBalanceKind)kind;
  return QF_BALANCE_NONE;
}

static bool has_scales_for(const QfGrid *grid, QfBalance balance) {
  if (grid->channels == 1 || grid->inner % qf_balanced_row_size(balance) == 0) return true;
  return !balance.over_row && grid->inner == 1 && grid->channels == balance.width;
}

bool qf_weight_balance(QfWeight *weight, QfBalanceKind kind) {
  const QfTensorType *type = &weight->source.type;
  QfGrid *grid = &weight->grid;
  if (!kind || type->rank < 1 || !weight->count || weight->bits > 8 || grid->zero_points || grid->min >= 0)
    return false;
  size_t width = (size_t)type->shape[type->rank - 1];
  size_t taps = kind == QF_BALANCE_ROWS || type->rank < 3 ? 1 : weight->count / (size_t)type->shape[0] / width;
  QfBalance balance = {taps, width, kind != QF_BALANCE_KERNELS};
  bool fits =
      weight->blocks.size ? kind == QF_BALANCE_ROWS : taps <= QF_MOST_BALANCED_TAPS && has_scales_for(grid, balance);
  if (fits) grid->balance = balance;
  return fits;
}
