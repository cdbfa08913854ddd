"""Seeded cases for the integer ops that are tables, or nearly so."""

import numpy as np

from support.op_cases import every_value, unary
from support.suite import Format

BOOL = Format(np.bool_)


def _tables(suite):
    for dtype, span in ((np.int8, 12), (np.uint8, 5), (np.int8, 1), (np.int8, 200)):
        unary(suite.case("HARD_SWISH", dtype), "HARD_SWISH", suite.format(dtype, span), suite.format(dtype, span))
    unary(suite.case("ELU"), "ELU", suite.format(np.int8), suite.format(np.int8, 6))
    for dtype in (np.int8, np.int16):
        for name, options in (("GELU", {}), ("GELU", {"approximate": True}), ("EXP", {}), ("LOG", {}), ("ABS", {})):
            unary(suite.case(name, dtype), name, suite.format(dtype), suite.format(dtype, 9), **options)
        for name in ("SQRT", "RSQRT"):
            case, form = suite.case(name, dtype), suite.format(dtype)
            form = form._replace(zero_point=-128) if dtype == np.int8 else form
            values = every_value(dtype).clip(form.zero_point)
            case.op(name, [case.input(values.shape, form, values)], suite.format(dtype, 6))


def _int16_activations(suite):
    result = Format(np.int16, 2.0**-15)
    for form in (suite.format(np.int16, 30), Format(np.int16, 2.0**-12), Format(np.int16, 2.0**-11)):
        case = suite.case("LOGISTIC and TANH", form)
        unary(case, "LOGISTIC", form, result)
        unary(case, "TANH", form, result)
    for shape, span, beta in (([900, 10], 8, 1.0), ([3, 1000], 40, 0.7)):
        case = suite.case("SOFTMAX of int16", shape)
        case.op("SOFTMAX", [case.input(shape, suite.format(np.int16, span))], result, beta=beta)


def _pairs(suite):
    for dtype in (np.int8, np.uint8, np.int16):
        case, form = suite.case("PRELU", dtype), suite.format(dtype)
        slopes = suite.format(np.uint8 if dtype == np.uint8 else np.int8, 2)
        operands = [case.input([2, 30, 19], form), case.constant(case.random([1, 19], slopes.dtype), slopes)]
        case.op("PRELU", operands, suite.format(dtype))
        case = suite.case("MAXIMUM, MINIMUM and reductions", dtype)
        operands = [case.input([9, 1, 37], form), case.input([5, 37], form)]
        case.op("MINIMUM", operands, form)
        larger = case.op("MAXIMUM", operands, form)
        case.op("REDUCE_MAX", [larger, case.indices([-1])], form)
        case.op("REDUCE_MIN", [larger, case.indices([0, 1])], form, keepDims=True)
        case = suite.case("SUM", dtype)
        if dtype == np.uint8:
            case.op("SUM", [case.input([45, 37], form), case.indices([1])], suite.format(dtype, 300))
        else:  # The reference kernel reads these types as uint8.
            steps = suite.rng.integers(-5, 6, (45, 37))
            case.op("SUM", [case.input(steps.shape, form, steps + form.zero_point), case.indices([1])], form)
            case.expected = [
                (steps.sum(1) + form.zero_point).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
            ]
    case, values = suite.case("SQUARED_DIFFERENCE, comparisons and SELECT"), every_value(np.int8)
    form = suite.format(np.int8)
    operands = [case.input([256, 1], form, values[:, None]), case.input([256], suite.format(np.int8, 3), values)]
    case.op("SQUARED_DIFFERENCE", operands, suite.format(np.int8, 40))
    case.op("EQUAL", operands, BOOL)
    case.op("SELECT_V2", [case.op("LESS", operands, BOOL), operands[0], case.constant(7, form)], form)


def functions(suite):
    _tables(suite)
    _int16_activations(suite)
    _pairs(suite)
