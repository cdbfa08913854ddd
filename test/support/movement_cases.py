"""Seeded cases for the ops that only move elements. Each function adds its cases to a Suite."""

import numpy as np

from support.op_cases import TYPES
from support.suite import Format


def reshape(suite):
    for dtype in (np.int8, np.int16):
        case, form = suite.case("RESHAPE and TRANSPOSE", dtype), suite.format(dtype)
        x = case.input([-1, 4, 1, 6], form)
        case.op("RESHAPE", [x, case.indices([-1, 3, 4])], form, dynamic=[0])
        case.op("RESHAPE", [x, case.indices([9, 8])], form)
        case.op("SQUEEZE", [x], form, dynamic=[0], squeezeDims=[-2])
        case.op("EXPAND_DIMS", [x, case.indices(-1)], form, dynamic=[0])
        case.op("TRANSPOSE", [x, case.indices([3, 0, 2, 1])], form, dynamic=[1])

    case, form = suite.case("reshapes of a scalar and of two dynamic sizes"), suite.format(np.int8)
    scalar = case.op("SQUEEZE", [case.input([1, 1], form)], form)
    case.op("RESHAPE", [scalar, case.indices([1, 1, 1])], form)
    case.op("EXPAND_DIMS", [case.input([-1, 5, -1], form), case.indices(1)], form, dynamic=[0, 3])

    case, index = suite.case("RESHAPE to a computed shape, as Keras flattens"), Format(np.int32)
    x = case.input([-1, 4, 5], form)
    sizes = case.op("SHAPE", [x], index, outType=2)
    batch = case.op("STRIDED_SLICE", [sizes, *map(case.indices, ([0], [1], [1]))], index, shrinkAxisMask=1)
    shape = case.op("PACK", [batch, case.indices(20)], index, valuesCount=2)
    case.op("RESHAPE", [x, shape], form, dynamic=[0])


def concatenation(suite):
    for dtype in TYPES:
        case, form = suite.case("CONCATENATION and PACK", dtype), suite.format(dtype)
        parts = [case.input([-1, 4, width], form) for width in (3, 1, 5)]
        case.op("CONCATENATION", parts, form, dynamic=[0], axis=-1)
        case.op("CONCATENATION", [parts[0], case.constant(case.random([2, 4, 3], dtype), form)], form, dynamic=[0])
        case.op("PACK", [parts[2], case.input([-1, 4, 5], form)], form, dynamic=[0], valuesCount=2, axis=-2)
    case, form = suite.case("CONCATENATION that rescales"), suite.format(np.uint8)
    parts = [case.input([256], part, np.arange(256)) for part in (suite.format(np.uint8), form)]
    case.op("CONCATENATION", parts, form)


def pad(suite):
    for dtype in TYPES:
        case, form = suite.case("PAD", dtype), suite.format(dtype)
        x = case.input([-1, 4, 5, 3], form)
        case.op("PAD", [x, case.indices(suite.rng.integers(0, 3, (4, 2)))], form, dynamic=[0])
        widths = case.graph.constant(suite.rng.integers(0, 3, (4, 2)), np.int64)
        case.op("PADV2", [x, widths, case.constant(77, form)], form, dynamic=[0])


def slices(suite):
    rng = suite.rng
    for dtype in (np.int8, np.int16):
        case, form = suite.case("SLICE", dtype), suite.format(dtype)
        x = case.input([-1, 7, 8], form)
        case.op("SLICE", [x, case.indices([1, 2, 3]), case.indices([-1, 4, -1])], form, dynamic=[0])
        bounds = map(case.indices, ([0, 1, -2], [0, 6, 0], [1, 2, -3]))
        case.op("STRIDED_SLICE", [x, *bounds], form, dynamic=[0], beginMask=1, endMask=5)

    form = suite.format(np.int8)
    for _ in range(3):
        step = rng.choice([-3, -1, 1, 2], 3)
        low, high = rng.choice([-20, -8, 0, 2], 3), rng.choice([-2, 6, 20], 3)
        bounds = np.where(step > 0, low, high), np.where(step > 0, high, low), step
        masks = {"beginMask": rng.integers(8), "endMask": rng.integers(8)}
        case = suite.case("STRIDED_SLICE", bounds, masks)
        case.op("STRIDED_SLICE", [case.input([9, 9, 9], form), *map(case.indices, bounds)], form, **masks)
    for masks in ({"shrinkAxisMask": 5}, {"ellipsisMask": 2}, {"newAxisMask": 2, "ellipsisMask": 1}):
        case = suite.case("STRIDED_SLICE", masks)
        bounds = map(case.indices, ([1, 2, -3], [3, 4, 6], [1, 1, 1]))
        case.op("STRIDED_SLICE", [case.input([5, 6, 7, 8], form), *bounds], form, **masks)
    case = suite.case("STRIDED_SLICE with lengths for ends")
    case.op(
        "STRIDED_SLICE", [case.input([7, 8], form), *map(case.indices, ([1, 2], [3, 5], [1, 2]))], form, offset=True
    )
