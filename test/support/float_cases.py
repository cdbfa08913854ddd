"""Seeded cases for float ops, which are held to a tolerance."""

import numpy as np

from support import op_cases
from support.builder import RELU, RELU6, SAME, VALID
from support.suite import FLOAT, Format

BOOL = Format(np.bool_)


def _case(suite, *labels):
    case = suite.case("float", *labels)
    case.is_inexact = True
    return case


def _functions(suite):
    names = ["RELU", "RELU6", "HARD_SWISH", "LOGISTIC", "TANH", "ELU", "EXP", "GELU", "ABS", "NEG", "SQUARE"]
    names += ["SIN", "COS", "FLOOR", "CEIL"]
    for span in (1e-3, 4, 80):
        case = _case(suite, "functions up to", span)
        x = case.input([999], FLOAT, np.linspace(-span, span, 999))
        for name in names if span == 4 else ("LOGISTIC", "TANH", "ELU", "EXP", "GELU"):
            case.op(name, [x], FLOAT)
        case.op("GELU", [x], FLOAT, approximate=True)
    case = _case(suite, "functions of positive numbers")
    x = case.input([99], FLOAT, np.geomspace(0.01, 50, 99))
    for name in ("LOG", "SQRT", "RSQRT"):
        case.op(name, [x], FLOAT)
    case.op("POW", [x, case.constant(1.7, FLOAT)], FLOAT)


def _rows(suite):
    case = _case(suite, "arithmetic and reductions")
    x, y = case.input([3, 7, 37], FLOAT), case.input([37], FLOAT)
    for name in ("SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU"):
        case.op(name, [x, y], FLOAT)
    case.op("ADD", [x, y], FLOAT, fusedActivationFunction=RELU6)
    case.op("LEAKY_RELU", [x], FLOAT, alpha=0.1)
    for name, axes in (("MEAN", [2]), ("SUM", [0, 1]), ("REDUCE_MAX", [1])):
        case.op(name, [x, case.indices(axes)], FLOAT)
    masked = case.op("ADD", [x, case.constant(np.resize([0, 0, -1e9], 37), FLOAT)], FLOAT)
    case.op("SOFTMAX", [masked], FLOAT, beta=0.8)
    case.op("LOG_SOFTMAX", [x], FLOAT)
    case.op("L2_NORMALIZATION", [x], FLOAT)


def _layers(suite):
    case = _case(suite, "layers")
    x, bias = case.input([2, 9, 8, 6], FLOAT), case.constant(case.random([18], np.float32), FLOAT)
    window = {"padding": SAME, "strideH": 2, "strideW": 1}

    def weights(*shape):
        return case.constant(case.random(shape, np.float32), FLOAT)

    case.op("CONV_2D", [x, weights(18, 3, 2, 6), bias], FLOAT, fusedActivationFunction=RELU, **window)
    case.op("DEPTHWISE_CONV_2D", [x, weights(1, 3, 3, 18), bias], FLOAT, depthMultiplier=3, **window)
    case.op("TRANSPOSE_CONV", [case.indices([2, 18, 8, 18]), weights(18, 3, 3, 6), x, bias], FLOAT, **window)
    case.op("BATCH_MATMUL", [x, x], FLOAT, adjY=True)
    halves = case.graph.constant(case.random([18, 48], np.float32), np.float16)
    bytes_ = case.constant(case.random([18, 48], np.int8), Format(np.int8, suite.rng.uniform(0.01, 0.1, 18)))
    for stored in (halves, bytes_):
        case.op("FULLY_CONNECTED", [x, case.inner_op("DEQUANTIZE", [stored], [18, 48], FLOAT), bias], FLOAT)
    op_cases.pool(case, "AVERAGE_POOL_2D", x, FLOAT, (3, 3), (2, 1), SAME)
    op_cases.pool(case, "MAX_POOL_2D", x, FLOAT, (2, 3), (1, 2), SAME)
    op_cases.pool(case, "MAX_POOL_2D", x, FLOAT, (2, 2), (2, 2), VALID, RELU)
    case.op("RESIZE_BILINEAR", [x, case.indices([13, 5])], FLOAT, halfPixelCenters=True)


def _logic(suite):
    case, integer = suite.case("comparisons, logic and casts"), Format(np.int32)
    x, y = (case.input([5, 19], FLOAT, suite.rng.integers(-4, 5, (5, 19)) / 2) for _ in range(2))
    tests = [case.op(name, [x, y], BOOL) for name in ("NOT_EQUAL", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")]
    both = case.op("LOGICAL_AND", [tests[0], case.constant(np.arange(19) % 3 > 0, BOOL)], BOOL)
    either = case.op("LOGICAL_NOT", [case.op("LOGICAL_OR", [both, tests[2]], BOOL)], BOOL)
    case.op("SELECT", [case.constant([True, False, True, True, False], BOOL), x, y], FLOAT)
    case.op("CAST", [either], FLOAT)
    whole = case.op("CAST", [x], integer)
    case.op("CAST", [case.op("MUL", [whole, case.op("ADD", [whole, case.indices(1)], integer)], integer)], BOOL)


def floats(suite):
    for add_cases in (_functions, _rows, _layers, _logic):
        add_cases(suite)
