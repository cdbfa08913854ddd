// Sets of tensors that share a scale and a zero point.
#include "passes/static/scale_plan.h"

QfGroup *qf_group_new(QfScalePlan *plan, QfInterval range) {
  QfGroup *group = QF_NEW(plan->arena, QfGroup, 1);
  *group = (QfGroup){.range = range, .max_step = INFINITY, .headroom = plan->headroom};
  return group;
}

QfGroup *qf_group_root(QfGroup *group) {
  for (; group->parent; group = group->parent)
    if (group->parent->parent) group->parent = group->parent->parent;
  return group;
}

void qf_group_widen(QfGroup *group, QfInterval range) {
  group = qf_group_root(group);
  if (!group->pinned) group->range = qf_interval_hull(group->range, range);
}

QfGroup *qf_group_join(QfGroup *a, QfGroup *b) {
  a = qf_group_root(a);
  b = qf_group_root(b);
  if (a == b) return a;
  if (b->pinned && !a->pinned) return qf_group_join(b, a);
  b->parent = a;
  qf_group_widen(a, b->range);
  a->bits = QF_MAX(a->bits, b->bits);
  a->symmetric |= b->symmetric;
  a->readers += b->readers;
  a->max_step = fmin(a->max_step, b->max_step);
  a->headroom = fmin(a->headroom, b->headroom);
  a->is_port |= b->is_port;
  a->must_be_float |= b->must_be_float;
  return a;
}

static bool covers(QfInterval outer, QfInterval inner) {
  double slack = (outer.max - outer.min) / 256;
  return outer.min - slack <= inner.min && inner.max <= outer.max + slack;
}

bool qf_groups_fit(QfGroup *a, QfGroup *b, bool harmlessly) {
  a = qf_group_root(a);
  b = qf_group_root(b);
  if (a == b) return true;
  if (b->pinned && !a->pinned) return qf_groups_fit(b, a, harmlessly);
  if (a->bits && b->bits && a->bits != b->bits) return false;
  unsigned bits = QF_MAX(QF_MAX(a->bits, b->bits), 8U);
  if (b->pinned) return qf_affine_equal(qf_group_affine(a, bits), qf_group_affine(b, bits));
  if (a->pinned && b->symmetric && qf_group_affine(a, bits).zero_point) return false;
  if (!harmlessly) return true;
  if (a->pinned && !covers(a->range, b->range)) return false;
  double step = qf_affine_step(a->pinned ? a->range : qf_interval_hull(a->range, b->range), bits);
  return step <= fmin(a->max_step, b->max_step);
}

QfAffine qf_group_affine(QfGroup *group, unsigned bits) {
  group = qf_group_root(group);
  if (group->fixed.bits == bits) return group->fixed;
  double min_scale = group->min_scale[bits > 8];
  QfInterval range = bits > 8 && !group->pinned ? qf_interval_times(group->range, group->headroom) : group->range;
  return group->symmetric ? qf_affine_symmetric(range, bits, min_scale) : qf_affine_covering(range, bits, min_scale);
}
