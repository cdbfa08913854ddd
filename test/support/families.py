"""Every family of seeded op cases, for the lowering's tests and the compiler's."""

from support import float_cases, function_cases, movement_cases, op_cases, picking_cases

FAMILIES = [
    op_cases.activations,
    op_cases.average_pool,
    op_cases.batch_matmul,
    op_cases.binary,
    op_cases.conv,
    op_cases.depthwise_conv,
    op_cases.fully_connected,
    op_cases.max_pool,
    op_cases.mean,
    op_cases.quantize,
    op_cases.softmax,
    op_cases.transpose_conv,
    movement_cases.concatenation,
    movement_cases.pad,
    movement_cases.reshape,
    movement_cases.slices,
]
# These hold too many ops to try on every back end of the lowering.
LARGE_FAMILIES = [function_cases.functions, picking_cases.picks, float_cases.floats]
