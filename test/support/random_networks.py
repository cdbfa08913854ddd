"""Seeded networks whose inner tensors are no outputs, so that a compiler may fuse ops and share memory."""

from typing import NamedTuple

import numpy as np

from support import op_cases
from support.builder import NONE, RELU, RELU6, SAME, VALID
from support.suite import Format

CHANNELS = [1, 3, 8, 16, 21, 24, 40, 64, 70]  # Less than a vector, whole vectors, and whole panels, with remainders.


class Image(NamedTuple):
    tensor: int
    shape: tuple
    form: Format


class Network:
    """Each method adds a block of ops to an image, and gives the result."""

    def __init__(self, suite, dtype):
        self.suite, self.rng, self.dtype = suite, suite.rng, dtype
        self.case = suite.case("network", len(suite.cases), dtype)

    def op(self, name, inputs, shape, form, **fields):
        self.case.name += f" {name}"
        tensors = [operand.tensor if isinstance(operand, Image) else operand for operand in inputs]
        return Image(self.case.inner_op(name, tensors, shape, form, **fields), tuple(shape), form)

    def window(self, x, keeps_size):
        """A window's size, its options, and the result's first three sizes."""
        image = np.array(x.shape[1:3])
        size = np.minimum(self.rng.choice([1, 1, 3, 3, 5], 2), image)
        stride, padding = (1, SAME) if keeps_size else (int(self.rng.integers(1, 3)), self.rng.choice([SAME, VALID]))
        output = (image - (1 if padding == SAME else size)) // stride + 1
        return size, {"strideH": stride, "strideW": stride, "padding": padding}, [x.shape[0], *output]

    def layer(self, name, x, weight_shape, axis, shape, form, **options):
        channels, depth = weight_shape[axis], np.prod(weight_shape) / weight_shape[axis]
        is_int4 = name == "CONV_2D" and self.dtype == np.int8 and self.rng.random() < 0.2
        scales = self.rng.uniform(0.5, 1.5, channels) / (5 if is_int4 else 74) / depth**0.5
        weights = Format(np.int8, scales, 0, axis)
        if self.dtype == np.uint8:
            weights = Format(np.uint8, scales[0], self.rng.choice([128, 120]))
        tensor = self.case.constant(self.case.random(weight_shape, weights.dtype).clip(-127), weights)
        bias = Format(np.int64 if self.dtype == np.int16 else np.int32, x.form.scale * weights.scale)
        operands = [x, op_cases.as_int4(self.case, tensor) if is_int4 else tensor]
        operands.append(self.case.constant(self.rng.normal(0.5, 0.3, channels) / bias.scale, bias))
        activation = self.rng.choice([NONE, RELU, RELU6])
        return self.op(name, operands, [*shape, channels], form, fusedActivationFunction=activation, **options)

    def conv(self, x, channels=None, form=None):
        size, options, shape = self.window(x, keeps_size=channels is not None)
        weight_shape = [channels or self.rng.choice(CHANNELS), *size, x.shape[3]]
        return self.layer("CONV_2D", x, weight_shape, 0, shape, form or self.suite.format(self.dtype), **options)

    def depthwise(self, x):
        size, options, shape = self.window(x, keeps_size=False)
        form = self.suite.format(self.dtype)
        return self.layer("DEPTHWISE_CONV_2D", x, [1, *size, x.shape[3]], 3, shape, form, depthMultiplier=1, **options)

    def pool(self, x, keeps_size=False):
        size, options, shape = self.window(x, keeps_size)
        name = self.rng.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"])
        return self.op(name, [x], [*shape, x.shape[3]], x.form, filterHeight=size[0], filterWidth=size[1], **options)

    def pad(self, x):
        widths = self.rng.integers(0, 3, (4, 2)) * [[0], [1], [1], [self.rng.integers(2)]]
        return self.op("PAD", [x, self.case.indices(widths)], x.shape + widths.sum(1), x.form)

    def residual(self, x):
        operands = [x if self.rng.random() < 0.5 else self.conv(x, x.shape[3]), self.conv(x, x.shape[3])]
        name, activation = self.rng.choice(["ADD", "ADD", "SUB"]), self.rng.choice([NONE, RELU])
        return self.op(name, operands, x.shape, self.suite.format(self.dtype), fusedActivationFunction=activation)

    def branches(self, x):
        parts = [self.conv(x, self.rng.choice(CHANNELS), x.form), x, self.pool(x, keeps_size=True)]
        return self.op("CONCATENATION", parts, [*x.shape[:3], sum(part.shape[3] for part in parts)], x.form, axis=3)

    def gate(self, x):
        shape, lowest = [x.shape[0], 1, 1, x.shape[3]], np.iinfo(self.dtype).min
        mean = self.op("MEAN", [x, self.case.indices([1, 2])], shape, x.form, keepDims=True)
        share = Format(np.int16, 2.0**-15) if self.dtype == np.int16 else Format(self.dtype, 1 / 256, lowest)
        gate = self.op("LOGISTIC", [self.conv(mean, x.shape[3])], shape, share)
        return self.op("MUL", [x, gate], x.shape, self.suite.format(self.dtype, 5))

    def activation(self, x):
        name = self.rng.choice(["RELU", "LEAKY_RELU"] + ["HARD_SWISH"] * 2 * (self.dtype != np.int16))
        return self.op(name, [x], x.shape, self.suite.format(self.dtype))

    def move(self, x):
        n, height, width, channels = x.shape
        if self.rng.random() < 0.5:
            return self.op("TRANSPOSE", [x, self.case.indices([0, 2, 1, 3])], [n, width, height, channels], x.form)
        shape = [n, width, height, channels]
        return self.op("RESHAPE", [x, self.case.indices(shape)], shape, x.form)

    def build(self, blocks):
        shape = (self.rng.choice([1, 1, 2]), *self.rng.integers(9, 20, 2), self.rng.choice(CHANNELS))
        form = self.suite.format(self.dtype)
        x = Image(self.case.input(shape, form), shape, form)
        for block in blocks:
            x = block(self, x)
        self.case.op("RESHAPE", [x.tensor, self.case.indices([-1])], x.form)


def networks(suite):
    """Every kind of block comes twice in int8, in a random order."""
    kinds = [Network.conv, Network.depthwise, Network.pool, Network.pad, Network.residual, Network.branches]
    kinds += [Network.gate, Network.activation, Network.move, Network.conv]
    for dtype, count in ((np.int8, 5), (np.int8, 5), (np.int16, 4), (np.uint8, 4)):
        order = suite.rng.permutation(kinds)
        for start in range(0, 10 if dtype == np.int8 else count, count):
            Network(suite, dtype).build(order[start : start + count])
