"""Seeded cases for the ops that pick, cut, resize and rearrange."""

import itertools

import numpy as np

from support.suite import FLOAT, Format

INT32, INT64 = Format(np.int32), Format(np.int64)


def _resizes(suite):
    modes = ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    for dtype, mode in [*itertools.product([np.int8], modes), (np.uint8, modes[2]), (np.int16, modes[2])]:
        case, form, size = suite.case("resizes", dtype, mode), suite.format(dtype), suite.rng.integers(2, 30, 2)
        operands = [case.input([2, 7, 10, 19], form), case.indices(size)]
        case.op("RESIZE_BILINEAR", operands, form, **mode)
        case.op("RESIZE_NEAREST_NEIGHBOR", operands, form, **mode)


def _gathers(suite):
    case, form = suite.case("GATHER"), suite.format(np.int8)
    table, rows = case.input([3, 9, 21], form), case.input([3, 4], INT32, suite.rng.integers(0, 3, (3, 4)))
    for axis, batch in ((0, 0), (-1, 0), (1, 1)):
        case.op("GATHER", [table, rows], form, axis=axis, batchDims=batch)
    case.op("GATHER", [table, case.graph.constant(5, np.int64)], form, axis=1)
    case.op("GATHER_ND", [table, case.input([5, 2], INT32, suite.rng.integers(0, 3, (5, 2)))], form)
    case, scales = suite.case("EMBEDDING_LOOKUP"), Format(np.int8, suite.rng.uniform(0.01, 0.1, 9))
    ids, table = case.input([6], INT32, [8, 0, 3, 3, 1, 7]), case.random([9, 21], np.int8)
    case.op("EMBEDDING_LOOKUP", [ids, case.constant(table, scales)], FLOAT)
    case.op("EMBEDDING_LOOKUP", [ids, case.constant(table, form)], form)


def _positions(suite):
    for dtype in (np.int8, np.uint8, np.float32):
        case = suite.case("ARG_MAX and ARG_MIN with ties", dtype)
        values = case.random([6, 70, 21], np.int8 if dtype == np.float32 else dtype) // 32 * 32
        x = case.input(
            values.shape,
            suite.format(dtype),
            values * suite.rng.choice([-1.0, 1.0], 21) if dtype == np.float32 else values,
        )
        case.op("ARG_MAX", [x, case.indices(-1)], INT64, outputType=4)
        case.op("ARG_MIN", [x, case.indices([1])], INT32, outputType=2)


def _cuts(suite):
    case, form = suite.case("SPLIT and UNPACK"), suite.format(np.int8)
    x = case.input([-1, 2, 18], form)
    case.op_with_results(3, "SPLIT", [case.indices(-1), x], form, dynamic=[0], numSplits=3)
    case.op_with_results(3, "SPLIT_V", [x, case.indices([1, -1, 4]), case.indices(2)], form, dynamic=[0], numSplits=3)
    case.op_with_results(2, "UNPACK", [x], form, dynamic=[0], num=2, axis=1)


def _rearrangements(suite):
    case, form = suite.case("rearrangements"), suite.format(np.int8)
    x, margins = case.input([6, 4, 6, 20], form), case.indices([[1, 1], [0, 3]])
    case.op("DEPTH_TO_SPACE", [x], form, blockSize=2)
    case.op("SPACE_TO_DEPTH", [x], form, blockSize=2)
    case.op("SPACE_TO_BATCH_ND", [x, case.indices([2, 3]), margins], form)
    case.op("BATCH_TO_SPACE_ND", [x, case.indices([2, 3]), margins], form)
    case.op("TILE", [x, case.indices([1, 2, 1, 3])], form)
    case.op("REVERSE_V2", [x, case.indices([3])], form)
    for mode in (0, 1):
        case.op("MIRROR_PAD", [x, case.indices([[0, 0], [2, 1], [0, 3], [1, 0]])], form, mode=mode)
    sequence = case.input([4, 5, 3], form)
    case.op("SPACE_TO_BATCH_ND", [sequence, case.indices([2]), case.indices([[2, 1]])], form)
    case.op("BROADCAST_TO", [case.input([4, 1, 3], form), case.indices([2, 4, 5, 3])], form, version=2)


def picks(suite):
    for add_cases in (_resizes, _gathers, _positions, _cuts, _rearrangements):
        add_cases(suite)
