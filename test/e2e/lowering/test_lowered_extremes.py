"""Where a reference kernel overflows or aborts, the lowered op gives the true value."""

import numpy as np
import pytest

from support import op_cases
from support.builder import VALID
from support.suite import FLOAT, Format, Suite


def stored(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def wide_sums(suite):
    form, levels = Format(np.int16, 0.5), np.array([32767, -32768, 25000, 3], np.int16)
    case = suite.case("int16 sums beyond 32 bits")
    x = case.input([1, 300, 300, 4], form, levels)
    op_cases.pool(case, "AVERAGE_POOL_2D", x, form, (300, 300), (1, 1), VALID)
    case.op("MEAN", [x, case.indices([1, 2])], form)
    case.expected = [levels.reshape(1, 1, 1, 4), levels.reshape(1, 4)]

    case, form = suite.case("a uint8 sum beyond 32 bits"), Format(np.uint8, 0.5, 128)
    op_cases.pool(case, "AVERAGE_POOL_2D", case.input([1, 2903, 2903, 1], form, 255), form, (2903, 2903), (1, 1), VALID)
    case.expected = [np.full((1, 1, 1, 1), 255, np.uint8)]


def saturation(suite):
    reals = np.array([np.inf, 3e38, 2.0**31, 1e5, -1e5, -(2.0**31), -3e38, -np.inf])
    for dtype in op_cases.TYPES:
        case = suite.case("QUANTIZE of huge floats", dtype)
        case.op("QUANTIZE", [case.input([8], FLOAT, reals)], suite.format(dtype))
        case.expected = [stored(reals, dtype)]

    values = op_cases.every_value(np.int16)
    for name, ratio in (("QUANTIZE", 2.0**20), ("RELU", 2.0**40)):
        case = suite.case(name, "with a huge multiplier")
        op_cases.unary(case, name, Format(np.int16, 1), Format(np.int16, 1 / ratio))
        case.expected = [stored((values.clip(0) if name == "RELU" else values) * ratio, np.int16)]

    case, values = suite.case("ADD with a tiny result scale"), op_cases.every_value(np.int8)
    operands = [case.input([256], Format(np.int8, 1), data) for data in (values, -5)]
    case.op("ADD", operands, Format(np.int8, 2.0**-22))
    case.expected = [stored((values - 5) * 2**22, np.int8)]

    case, values = suite.case("BATCH_MATMUL whose rescaled sum passes 32 bits"), np.array([[30000], [-30000], [0]])
    operands = [case.input([3, 1], Format(np.int16, 1), values), case.input([1, 1], Format(np.int16, 1), 30000)]
    case.op("BATCH_MATMUL", operands, Format(np.int16, 0.25))
    case.expected = [stored(values * 120000, np.int16)]


def softmax_of_many_equal_inputs(suite):
    for dtype, count in ((np.int8, 1000), (np.int16, 50000)):
        case, limits = suite.case("SOFTMAX", dtype, count), np.iinfo(dtype)
        rows = np.zeros((2, count), np.int8)
        rows[1, 7] = 4
        x = case.input(rows.shape, Format(np.int8, 0.5), rows)
        case.op("SOFTMAX", [x], Format(dtype, 2.0**-limits.bits, limits.min), beta=1.0)
        shares = np.exp(0.5 * rows.astype(float))
        case.expected = [stored(np.rint(shares / shares.sum(1, keepdims=True) * 2**limits.bits) + limits.min, dtype)]


@pytest.fixture(scope="module")
def extremes(lower):
    suite = Suite()
    for add_cases in (wide_sums, saturation, softmax_of_many_equal_inputs):
        add_cases(suite)
    return suite, lower(suite.finish().model)


def test_gives_the_true_value(extremes, backend):
    suite, lowered = extremes
    assert suite.differences(lowered.ir, lowered.program(backend)) == []
