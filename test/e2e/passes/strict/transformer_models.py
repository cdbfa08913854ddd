"""Norms, GELUs and attention, spelled out as PyTorch's and Keras's converters write them."""

import numpy as np

from e2e.passes.static.one_op_models import Sampled
from support import builder

ROWS, WIDTH = 12, 32


class Value:
    """A tensor with which expressions add ops to a `Sampled` model."""

    def __init__(self, m, index):
        self.m, self.index, self.shape = m, index, tuple(m.graph.table.tensors[index].shape)

    def lift(self, other):
        return other if isinstance(other, Value) else Value(self.m, self.m.floats(other))

    def op(self, name, shape=None, *others, dtype=np.float32, **fields):
        result = self.m.graph.tensor(self.shape if shape is None else shape, dtype)
        return Value(self.m, self.m.graph.op(name, [self.index, *others], result, **fields))

    def binary(self, name, other, **fields):
        other = self.lift(other)
        return self.op(name, np.broadcast_shapes(self.shape, other.shape), other.index, **fields)

    def __add__(self, other):
        return self.binary("ADD", other)

    def __sub__(self, other):
        return self.binary("SUB", other)

    def __rsub__(self, other):
        return self.lift(other) - self

    def __mul__(self, other):
        return self.binary("MUL", other)

    def __truediv__(self, other):
        return self.binary("DIV", other)

    def __pow__(self, other):
        return self.binary("POW", other)

    def reduce(self, name="MEAN", axes=(-1,), keep=True):
        shape = np.zeros(self.shape).sum(tuple(axes), keepdims=keep).shape
        return self.op(name, shape, self.m.ints(axes), keepDims=keep)

    def reshape(self, *shape):
        return self.op("RESHAPE", shape, self.m.ints(shape))

    def dense(self, size, gain=1.0):
        weights = self.m.weights(size, self.shape[-1], size=gain * self.shape[-1] ** -0.5)
        return self.op("FULLY_CONNECTED", (*self.shape[:-1], size), weights, None, keepNumDims=True)

    def around(self, centre, *shape):
        """A gain or a shift."""
        return self.lift(self.m.rng.normal(centre, 0.3, shape or self.shape[-1:]))


def uneven_rows(m, ratio):
    """Rows whose sizes differ by `ratio`, with a mean as large as their deviation."""
    sizes = ratio ** -m.rng.random([m.SAMPLES, 1, ROWS, 1])
    return Value(m, m.fed((sizes * m.rng.normal(1, 1, [m.SAMPLES, 1, ROWS, WIDTH])).astype(np.float32)))


def torch_layer_norm(x, epsilon=1e-12):
    rows = x.shape[1]
    mean = x.reduce(axes=(0, 2), keep=False)
    variance = x.binary("SQUARED_DIFFERENCE", mean.reshape(1, rows, 1)).reduce(axes=(0, 2), keep=False)
    factor = (variance + epsilon).op("RSQRT")
    normal = x * factor.reshape(1, rows, 1) + (0.0 - factor * mean).reshape(1, rows, 1)
    return normal * x.around(1) + x.around(0)


def keras_layer_norm(x, epsilon=1e-9, activation=builder.NONE):
    mean = x.reduce()
    factor = (x.binary("SQUARED_DIFFERENCE", mean).reduce() + epsilon).op("RSQRT") * x.around(1)
    return (x * factor).binary("ADD", x.around(0) - mean * factor, fusedActivationFunction=activation)


def keras_3_layer_norm(x):
    mean = x.reduce()
    centred = x - mean
    variance = x.binary("SQUARED_DIFFERENCE", mean).reduce() - centred.reduce().op("SQUARE")
    return centred * ((variance + 1e-9).op("RSQRT") * x.around(1)) + x.around(0)


def negated_mean_layer_norm(x):
    mean = x.reduce()
    factor = (x.binary("SQUARED_DIFFERENCE", mean).reduce() + 1e-9).op("RSQRT") * x.around(1)
    return x * factor + (mean.op("NEG") * factor + x.around(0))


def flax_layer_norm(x):
    mean = x.reduce()
    variance = ((x * x).reduce() - mean * mean).binary("MAXIMUM", 0.0)
    return (x - mean) * ((variance + 1e-9).op("RSQRT") * x.around(1)) + x.around(0)


def divided_by_deviation(x):
    centred = x - x.reduce()
    return centred / (((centred * centred).reduce("SUM") * (1 / (WIDTH - 1))).op("SQRT") + 1e-8)


def llama_rms_norm(x):
    return x * ((x * x).reduce(keep=False) + 1e-9).reshape(*x.shape[:-1], 1).op("RSQRT") * x.around(1)


def torch_rms_norm(x):
    return x * ((x**2.0).reduce("SUM") * (1 / WIDTH) + 1e-9) ** -0.5


def unit_length(x):
    return x / (x.op("SQUARE").reduce("SUM") ** 0.5).binary("MAXIMUM", 1e-12)


def torch_group_norm(x):
    groups = x.reshape(1, ROWS // 2, 2, WIDTH)
    mean = groups.reduce(axes=(2, 3))
    centred = groups - mean
    factor = ((centred * centred).reduce(axes=(2, 3)) + 1e-9).op("RSQRT") * x.around(1, 1, ROWS // 2, 2, 1)
    shift = mean * -1.0 * factor + x.around(0, 1, ROWS // 2, 2, 1)
    return x * factor.reshape(1, ROWS, 1) + shift.reshape(1, ROWS, 1)


NORMS = {
    "torch": torch_layer_norm,
    "keras": keras_layer_norm,
    "keras, then a ReLU": lambda x: keras_layer_norm(x, activation=builder.RELU),
    "keras, with an epsilon above the quiet rows": lambda x: keras_layer_norm(x, 1e-3),
    "keras 3": keras_3_layer_norm,
    "negated mean": negated_mean_layer_norm,
    "flax": flax_layer_norm,
    "unbiased deviation": divided_by_deviation,
    "llama": llama_rms_norm,
    "torch rms": torch_rms_norm,
    "unit length": unit_length,
    "torch groups": torch_group_norm,
}


def tanh_gelu(x):
    return x * 0.5 * (((x + x**3.0 * 0.044715) * 0.7978846).op("TANH") + 1.0)


def attention(x, mask):
    """`mask` holds 1 for each token that counts."""
    queries, keys, values = x.dense(WIDTH, 2), x.dense(WIDTH), x.dense(WIDTH)
    scores = queries.op("BATCH_MATMUL", (1, ROWS, ROWS), keys.index, adjY=True) / WIDTH**0.5
    weights = (scores + (1.0 - mask.reshape(1, 1, ROWS)) * -1e9).op("SOFTMAX", beta=1.0)
    return weights.op("BATCH_MATMUL", x.shape, values.index).dense(WIDTH)


def encoder(norm, gelu):
    """One block, and the mean of the tokens that count. One channel of the tokens dwarfs the others."""
    m = Sampled()
    tokens = m.rng.normal(0, 1, [m.SAMPLES, 1, ROWS, WIDTH])
    tokens[..., 0, 3] = 60
    x = Value(m, m.fed(tokens.astype(np.float32)))
    mask = Value(m, m.fed((np.arange(ROWS) < m.rng.integers(2, ROWS + 1, [m.SAMPLES, 1, 1])).astype(np.int32)))
    mask = mask.op("CAST")
    x = x + attention(norm(x), mask)
    x = norm(x + gelu(norm(x).dense(2 * WIDTH, 4)).dense(WIDTH, 0.3))
    mask = mask.reshape(1, ROWS, 1)
    m.graph.output(((x * mask).reduce("SUM", (1,)) / mask.reduce("SUM", (1,))).index)
    return m


def applied(functions, ratio):
    """Each function of the same rows, as an output."""
    m = Sampled()
    x = uneven_rows(m, ratio)
    m.graph.output(*(function(x).index for function in functions))
    return m
