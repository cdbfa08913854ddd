"""Seeded cases for the ops that compute, a function for each family. Each adds its cases to a Suite."""

import itertools

import numpy as np

from support.builder import NONE, RELU, RELU6, RELU_N1_TO_1, SAME, VALID, tensor_type
from support.suite import FLOAT, Format

TYPES = (np.int8, np.int16, np.uint8)


def every_value(dtype):
    return np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def unary(case, name, source, target, **fields):
    values = every_value(source.dtype)
    return case.op(name, [case.input(values.shape, source, values)], target, **fields)


def pool(case, name, x, form, window, stride, padding, activation=NONE, dynamic=()):
    options = {"filterHeight": window[0], "filterWidth": window[1], "strideH": stride[0], "strideW": stride[1]}
    return case.op(name, [x], form, dynamic=dynamic, padding=padding, fusedActivationFunction=activation, **options)


def _pools(suite, name):
    rng = suite.rng
    for dtype, padding in itertools.product(TYPES, (SAME, VALID)):
        form, image = suite.format(dtype, 16), rng.integers(6, 14, 2)
        window, stride = rng.integers(2, 7, 2), rng.integers(1, 4, 2)
        activation, batch = rng.choice([NONE, NONE, RELU, RELU6]), rng.choice([-1, 2])
        case = suite.case(name, dtype, image, window, stride, padding, activation)
        x = case.input([batch, *image, 35], form)
        pool(case, name, x, form, window, stride, padding, activation, dynamic=[0] * int(batch < 0))
    case, form = suite.case(name, "with a row that no window reaches"), suite.format(np.int8)
    pool(case, name, case.input([-1, 6, 9, 35], form), form, (5, 6), (2, 3), VALID, dynamic=[0])
    for dtype in TYPES:
        case, form = suite.case(name, dtype, "global, larger than the input, and clamped"), suite.format(dtype, 16)
        x = case.input([2, 3, 4, 67], form)
        pool(case, name, x, form, (3, 4), (1, 1), VALID)
        pool(case, name, x, form, (4, 1000), (2, 1), SAME)
        pool(case, name, x, form, (1, 2), (2, 3), SAME, RELU_N1_TO_1)


def average_pool(suite):
    name = "AVERAGE_POOL_2D"
    _pools(suite, name)
    for dtype in TYPES:
        case, form, limits = suite.case(name, dtype, "extremes and ties"), suite.format(dtype), np.iinfo(dtype)
        extremes = case.input([1, 3, 150, 64], form, np.resize([limits.max, limits.min], 64))
        pool(case, name, extremes, form, (2, 140), (1, 40), SAME)  # 280 times 255 overflows 16 bits too.
        low = every_value(dtype)[:-1]
        pool(case, name, case.input([1, 2, 2, low.size], form, [[[low, low + 1]]]), form, (2, 2), (2, 2), VALID)

    case, form = suite.case("uint8 chain"), suite.format(np.uint8)
    x = case.input([-1, 8, 8, 35], FLOAT, suite.rng.normal(0, 2, (8, 8, 35)))
    pooled = pool(case, name, case.op("QUANTIZE", [x], form, dynamic=[0]), form, (2, 2), (2, 2), VALID, dynamic=[0])
    case.op("DEQUANTIZE", [pooled], FLOAT, dynamic=[0])


def max_pool(suite):
    _pools(suite, "MAX_POOL_2D")


def near_ties(scale, steps):
    """Floats at each half step, and their neighbours on both sides."""
    ties = ((np.arange(-steps, steps) + 0.5) * scale).astype(np.float32)
    return np.stack([np.nextafter(ties, np.float32(-np.inf)), ties, np.nextafter(ties, np.float32(np.inf))])


def quantize(suite):
    for dtype in TYPES:
        case, form = suite.case("QUANTIZE and DEQUANTIZE", dtype), suite.format(dtype)
        values = near_ties(form.scale, 2 ** np.iinfo(dtype).bits)
        case.op("QUANTIZE", [case.input(values.shape, FLOAT, values)], form)
        unary(case, "DEQUANTIZE", form, FLOAT)
    for dtype, axis in ((np.int8, 0), (np.uint8, 1)):
        case = suite.case("QUANTIZE and DEQUANTIZE per channel", dtype)
        form = Format(dtype, suite.rng.uniform(0.01, 0.05, 5), suite.rng.integers(0, 100, 5), axis)
        x = case.input([5, 5, 9], FLOAT, suite.rng.normal(0, 2, (5, 5, 9)))
        case.op("DEQUANTIZE", [case.op("QUANTIZE", [x], form)], FLOAT)
    for source, target in itertools.product(TYPES, TYPES):
        if (source, target) != (np.int16, np.uint8):
            unary(suite.case("requantize", source, target), "QUANTIZE", suite.format(source), suite.format(target, 5))


def _operands(suite, case, dtype):
    """Every pair of 8-bit values, or as many random 16-bit pairs."""
    left, right = suite.format(dtype), suite.format(dtype, 3)
    if dtype == np.int16:
        return [case.input([256, 256], left), case.input([256, 256], right)]
    values = every_value(dtype)
    return [case.input([256, 1], left, values[:, None]), case.input([256], right, values)]


def binary(suite):
    for name, dtype in itertools.product(("ADD", "SUB", "MUL"), TYPES):
        case = suite.case(name, dtype)
        case.op(name, _operands(suite, case, dtype), suite.format(dtype, 10))
        case = suite.case(name, dtype, "broadcast")
        x, weights = case.input([-1, 1, 5, 7], suite.format(dtype)), case.random([4, 1, 7], dtype)
        operands = [case.constant(weights, suite.format(dtype)), x]
        case.op(name, operands, suite.format(dtype, 16), dynamic=[0], fusedActivationFunction=RELU6)
    case, form = suite.case("ADD of a scalar"), suite.format(np.int8)
    case.op("ADD", [case.input([9, 9], form), case.constant(17, form)], suite.format(np.int8))
    for name, old_kernel in itertools.product(("ADD", "SUB"), (False, True)):
        case = suite.case(name, "with powers of two", old_kernel)
        operands = [case.input([999], Format(np.int16, 2.0**-exponent)) for exponent in (10, 12)]
        case.op(name, operands, Format(np.int16, 2.0**-10), potScaleInt16=old_kernel)


def activations(suite):
    for name, dtype in itertools.product(("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"), TYPES):
        if dtype != np.int16 or name in ("RELU", "RELU6"):
            unary(suite.case(name, dtype), name, suite.format(dtype, 16), suite.format(dtype, 14))
    for dtype, alpha in zip(TYPES, (0.2, -0.3, 1.5), strict=True):
        unary(suite.case("LEAKY_RELU", dtype), "LEAKY_RELU", suite.format(dtype), suite.format(dtype), alpha=alpha)
    for dtype, span in itertools.product((np.int8, np.uint8), (4, 20)):
        case, lowest = suite.case("LOGISTIC and TANH", dtype, span), np.iinfo(dtype).min
        unary(case, "LOGISTIC", suite.format(dtype, span), Format(dtype, 1 / 256, lowest))
        unary(case, "TANH", suite.format(dtype, span), Format(dtype, 1 / 128, lowest + 128))


def softmax(suite):
    for source, target, shape, span, beta in (
        (np.int8, np.int8, [4000, 10], 8, 1.0),
        (np.int8, np.int8, [-1, 50, 3], 90, 0.7),
        (np.int8, np.int8, [400], 30, 2.0),
        (np.int8, np.int8, [200, 2], 20000, 1.0),
        (np.uint8, np.uint8, [500, 5], 12, 1.0),
        (np.int8, np.int16, [4000, 7], 12, 1.0),  # 16 bits show errors that 8 bits hide.
    ):
        case, limits = suite.case("SOFTMAX", source, target, shape), np.iinfo(target)
        x, form = case.input(shape, suite.format(source, span)), Format(target, 2.0**-limits.bits, limits.min)
        case.op("SOFTMAX", [x], form, dynamic=[0] * (shape[0] < 0), beta=beta)


def mean(suite):
    for dtype, (shape, axes, keep) in itertools.product(
        TYPES, (([-1, 7, 7, 99], [1, 2], True), ([40, 3, 50], [-2], False), ([5, 6], [1, 0, 1], False))
    ):
        case = suite.case("MEAN", dtype, shape, axes)
        operands = [case.input(shape, suite.format(dtype)), case.indices(axes)]
        case.op("MEAN", operands, suite.format(dtype, 4), dynamic=[0] * (shape[0] < 0), keepDims=keep)


def on_ties(target, left, right):
    """`target` with a power of two times the operands' scales, multiplied in float32, for its scale.

    Many results then lie on a tie, and show whether a kernel multiplies the scales in float32 or in float64.
    """
    product = np.float32(left.scale) * np.float32(right.scale)
    return target._replace(scale=product * 2 ** np.rint(np.log2(target.scale / product)))


class Layer:
    """The operands of a layer that sums `depth` products, scaled so that its outputs fill their range."""

    def __init__(self, suite, case, dtype, shape, weight_shape, depth, axis=0, per_channel=True, bias_type=None):
        channels, source = weight_shape[axis], suite.format(dtype)
        if dtype == np.uint8:
            weights = suite.format(dtype, 2)
        else:
            weights = Format(np.int8, suite.rng.uniform(0.5, 1.5, channels if per_channel else 1) / 127, 0, axis)
        bias = Format(bias_type or (np.int64 if dtype == np.int16 else np.int32), source.scale * weights.scale)
        self.input = case.input(shape, source)
        self.weights = case.constant(case.random(weight_shape, weights.dtype).clip(-127), weights)
        self.bias = case.constant(suite.rng.normal(0, 1, channels) / bias.scale, bias)
        self.target = suite.format(dtype, 9 * depth**0.5)
        if not per_channel:
            self.target = on_ties(self.target, source, weights)
        self.options = {"dynamic": [0] * (shape[0] < 0)}
        if bias_type == np.int32:
            self.options["quantizedBiasType"] = 2


# Storage type, whether the weights have a scale per channel, and the bias's type if it is not the usual one.
LAYER_KINDS = (
    (np.int8, True, None),
    (np.int8, False, None),
    (np.int16, True, None),
    (np.int16, False, None),
    (np.uint8, False, None),
    (np.int16, True, np.int32),
)


def _window_kinds(kinds):
    """Each kind with a padding. The commonest has both, and the rest take turns."""
    return zip((kinds[0], *kinds), itertools.cycle((VALID, SAME)), strict=False)


def _window_options(rng, padding, dilate=True):
    options = {"padding": padding, "fusedActivationFunction": NONE if padding == SAME else rng.choice([RELU, RELU6])}
    options["strideH"], options["strideW"] = rng.integers(1, 4, 2)
    if dilate:
        options["dilationHFactor"], options["dilationWFactor"] = rng.integers(1, 3, 2)
    return options


def conv(suite):
    case = suite.case("CONV_2D with int4 weights")
    layer = Layer(suite, case, np.int8, [1, 7, 6, 5], [71, 3, 3, 5], 0.2)
    operands = [layer.input, as_int4(case, layer.weights), layer.bias]
    case.op("CONV_2D", operands, layer.target, **_window_options(suite.rng, SAME))
    for (dtype, *kind), padding in _window_kinds(LAYER_KINDS):
        height, width = suite.rng.integers(1, 5, 2)
        batch, groups = (-1, 1) if padding == SAME else (2, 1 + kind[0])
        options = _window_options(suite.rng, padding)
        case = suite.case("CONV_2D", dtype, kind, groups, options)
        shapes = [batch, 17, 16, 3 * groups], [18, height, width, 3]
        layer = Layer(suite, case, dtype, *shapes, height * width * 3, 0, *kind)
        case.op("CONV_2D", [layer.input, layer.weights, layer.bias], layer.target, **layer.options, **options)


def depthwise_conv(suite):
    for (dtype, *kind), padding in _window_kinds(LAYER_KINDS[:-1]):
        height, width = suite.rng.integers(1, 5, 2)
        batch, factor = (-1, 1) if padding == SAME else (2, 3)
        options = {**_window_options(suite.rng, padding), "depthMultiplier": factor}
        case = suite.case("DEPTHWISE_CONV_2D", dtype, kind, options)
        layer = Layer(suite, case, dtype, [batch, 17, 16, 9], [1, height, width, 9 * factor], height * width, 3, *kind)
        case.op("DEPTHWISE_CONV_2D", [layer.input, layer.weights, layer.bias], layer.target, **layer.options, **options)


def transpose_conv(suite):
    for (dtype, *kind), padding in _window_kinds(LAYER_KINDS):
        window, image = suite.rng.integers(1, 5, 2), suite.rng.integers(9, 16, 2)
        options = _window_options(suite.rng, padding, dilate=False)
        stride = np.array([options["strideH"], options["strideW"]])
        source = (image + stride - (1 if padding == SAME else window)) // stride
        case = suite.case("TRANSPOSE_CONV", dtype, kind, window, options)
        layer = Layer(suite, case, dtype, [2, *source, 5], [11, *window, 5], 5 * max(window), 0, *kind)
        operands = [case.indices([2, *image, 11]), layer.weights, layer.input] + [layer.bias] * (padding == SAME)
        case.op("TRANSPOSE_CONV", operands, layer.target, **layer.options, **options)


def as_int4(case, tensor):
    """Keeps the high four bits of a constant's integers."""
    table = case.graph.table.tensors[tensor]
    nibbles = case.graph.model.table.buffers[table.buffer].data >> 4
    nibbles = np.pad(nibbles, (0, nibbles.size % 2))
    table.type, table.buffer = tensor_type("INT4"), case.graph.model.buffer(nibbles[::2] | nibbles[1::2] << 4)
    return tensor


def fully_connected(suite):
    case = suite.case("FULLY_CONNECTED with int4 weights")
    layer = Layer(suite, case, np.int8, [5, 27], [99, 27], 0.1)
    case.op("FULLY_CONNECTED", [layer.input, as_int4(case, layer.weights), layer.bias], layer.target)
    for dtype, *kind in LAYER_KINDS:
        case = suite.case("FULLY_CONNECTED", dtype, kind)
        layer = Layer(suite, case, dtype, [-1, 20, 24], [99, 24], 24, 0, *kind)
        operands = [layer.input, layer.weights]
        case.op("FULLY_CONNECTED", [*operands, layer.bias], layer.target, keepNumDims=True, **layer.options)
        if not kind[0] and dtype != np.uint8:
            case.op("FULLY_CONNECTED", [*operands, None], layer.target, fusedActivationFunction=RELU, **layer.options)


def batch_matmul(suite):
    for dtype, (left, right, flip_left, flip_right) in itertools.product(
        (np.int8, np.int16),
        (
            ([-1, 30, 6], [-1, 6, 40], False, False),
            ([2, 1, 6, 15], [3, 14, 6], True, True),
            ([30, 6], [40, 6], False, True),
            ([-1, 6, 20], [6, 30], True, False),
        ),
    ):
        case = suite.case("BATCH_MATMUL", dtype, left, right)
        forms, target = [suite.format(dtype), suite.format(dtype)], suite.format(dtype, 90)
        operands = [case.input(left, forms[0]), case.input(right, forms[1])]
        target = on_ties(target, *forms) if flip_left else target
        case.op("BATCH_MATMUL", operands, target, dynamic=[0] * (left[0] < 0), adjX=flip_left, adjY=flip_right)
