// The passes of static quantization, in the order in which they run.
#ifndef QF_PASSES_STATIC_PASSES_H
#define QF_PASSES_STATIC_PASSES_H

#include "ir/pass.h"
#include "numerics/affine.h"
#include "passes/static/port_options.h"

extern const QfPass qf_attach_stats, qf_cut_logits, qf_bound_masks, qf_narrow_ranges, qf_choose_params,
    qf_fold_to_integer;

typedef struct {
  const char *name;
  QfInterval range;
} QfHandRange;

// Parses NAME=MIN:MAX. The name goes to the arena.
QfStatus qf_parse_hand_range(QfArena *arena, const char *text, QfHandRange *out_range);

// Marks an op that qf-choose-params has set between dequantize and quantize ops, for qf-fold-to-integer.
#define QF_INTEGER "qf.integer"

#endif
