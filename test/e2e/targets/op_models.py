"""Small float models: one for each op that a target lists, and one for each limit that it has on an op's form."""

import numpy as np

from e2e.passes.static import one_op_models as one
from e2e.passes.static.one_op_models import IMAGE, POOL, Sampled, unary
from support import builder, weight_models

INT32, INT64, FLOAT32 = (builder.tensor_type(dtype) for dtype in (np.int32, np.int64, np.float32))
VOLUME = [1, 2, 3, 4, 4]


def logical(name, count):
    return lambda m: m.op(name, [m.flags() for _ in range(count)], IMAGE, dtypes=[np.bool_])


def on_integers(name):
    return lambda m: m.op(name, [m.indices(IMAGE, 99), m.indices(IMAGE, 4)], IMAGE, dtypes=[np.int32])


def off_ties(m):
    """Values that float16, which a GPU may compute in, leaves on the same side of every integer and half."""
    return m.fed((m.rng.integers(-4, 4, [m.SAMPLES, *IMAGE]) / 2 + 0.25).astype(np.float32))


def cast(source, to):
    def build(m):
        values = m.fed(m.rng.integers(0, 9, [m.SAMPLES, *IMAGE]).astype(source))
        m.op("CAST", [values], IMAGE, dtypes=[to])

    return build


def pool(name, shape, result, window, stride, padding=builder.VALID):
    fields = {"padding": padding, "strideW": stride, "strideH": stride, "filterWidth": window, "filterHeight": window}
    return lambda m: m.op(name, [m.real(shape)], result, **fields)


def resize(name, size, **fields):
    return lambda m: m.op(name, [m.real(), m.ints(size)], [1, *size, 8], **fields)


def mean(shape, axes):
    result = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return lambda m: m.op("MEAN", [m.real(shape), m.ints(axes)], result, keepDims=True)


def strided(m, shape, result, strides, **fields):
    m.op("STRIDED_SLICE", [m.real(shape), m.ints([0] * len(shape)), m.ints(shape), m.ints(strides)], result, **fields)


def strided_conv(name, stride, weights, **fields):
    def build(m):
        operands = [m.real([1, 8, 8, 8]), m.weights(*weights), m.weights(8)]
        m.op(name, operands, [1, 8 // stride, 8 // stride, 8], strideW=stride, strideH=stride, **fields)

    return build


def pad_before_far_conv(m):
    padded = m.graph.tensor([1, 8, 10, 8], name="pad before-far:inner")
    m.graph.op("PAD", [m.real(), m.ints([[0, 0], [2, 2], [2, 2], [0, 0]])], padded)
    m.op(
        "CONV_2D",
        [padded, m.weights(8, 5, 5, 8), m.weights(8)],
        [1, 1, 2, 8],
        padding=builder.VALID,
        strideW=4,
        strideH=4,
    )


def upward_conv(stride, kernel=4, height=4, short_by=0):
    def build(m):
        shape = [1, height * stride - short_by, 6 * stride, 5]
        operands = [m.ints(shape), m.weights(5, kernel, kernel, 8), m.real([1, height, 6, 8]), m.weights(5)]
        m.op("TRANSPOSE_CONV", operands, shape, strideW=stride, strideH=stride)

    return build


def power(exponent):
    return lambda m: m.op("POW", [m.positive(), m.floats(exponent)], IMAGE)


def recurrent(build):
    """One of weight_models.py, in this model's graph."""

    def add(m):
        graph, count = weight_models.Graph(), len(m.graph.table.inputs)
        graph.g = m.graph
        build(graph)
        tensor = m.graph.table.tensors[m.graph.table.inputs[count]]
        tensor.name = f"x{len(m.samples)}"
        m.samples[tensor.name] = m.rng.normal(0, 1, [m.SAMPLES, *tensor.shape]).astype(np.float32)

    return add


RECURRENT_IN_FLOAT = ["rnn", "unidirectional_sequence_rnn", "bidirectional_sequence_rnn", "bidirectional_sequence_lstm"]
OPS = one.MODELS | {
    **{name.lower(): unary(name) for name in ["COS", "NEG", "SIN", "SQUARE", "ZEROS_LIKE"]},
    **{name.lower(): unary(name, off_ties) for name in ["CEIL", "FLOOR", "ROUND", "SIGN"]},
    **{name.lower(): on_integers(name) for name in ["BITWISE_XOR", "RIGHT_SHIFT"]},
    **{
        name.lower(): lambda m, name=name: m.op(name, [off_ties(m), m.floats([0.5] * 8)], IMAGE)
        for name in ["FLOOR_DIV", "FLOOR_MOD"]
    },
    **{
        name.lower(): lambda m, name=name: m.op(name, [m.flags(), m.ints([1])], [1, 6, 8], dtypes=[np.bool_])
        for name in ["REDUCE_ALL", "REDUCE_ANY"]
    },
    "add_n": lambda m: m.op("ADD_N", [m.real(), m.real()], IMAGE),
    "atan2": lambda m: m.op("ATAN2", [m.real(), m.positive()], IMAGE),
    "bitcast": lambda m: m.op("BITCAST", [m.indices(IMAGE, 99)], IMAGE, dtypes=[np.int32]),
    "broadcast_args": lambda m: m.op(
        "BROADCAST_ARGS", [m.indices([3], 9), m.ints([1, 1, 1])], [3], dtypes=[np.int32], options=None
    ),
    "cast": cast(np.int32, np.float32),
    "cumsum": lambda m: m.op("CUMSUM", [m.real(), m.ints(2)], IMAGE),
    "l2_pool_2d": lambda m: m.op("L2_POOL_2D", [m.real()], [1, 2, 3, 8], **POOL),
    "local_response_normalization": unary("LOCAL_RESPONSE_NORMALIZATION", radius=2, bias=1.0, alpha=1.0, beta=0.5),
    "logical_and": logical("LOGICAL_AND", 2),
    "logical_not": logical("LOGICAL_NOT", 1),
    "logical_or": logical("LOGICAL_OR", 2),
    "pow": lambda m: m.op("POW", [m.positive(), m.positive()], IMAGE),
    **{name: recurrent(getattr(weight_models, name)) for name in RECURRENT_IN_FLOAT},
    # The plainest forms of ops whose model above meets a limit.
    "batch_matmul": lambda m: m.op("BATCH_MATMUL", [m.real([1, 3, 8]), m.weights(8, 5)], [1, 3, 5]),
    "dynamic_update_slice": lambda m: m.op(
        "DYNAMIC_UPDATE_SLICE", [m.real(), m.positive([1, 2, 6, 8]), m.indices([4], 1)], IMAGE
    ),
    "one_hot": lambda m: m.op(
        "ONE_HOT", [m.indices([1], 7), m.ints(7), m.floats(0.9), m.floats(-0.2)], [1, 7], axis=-1
    ),
    "resize_bilinear": resize("RESIZE_BILINEAR", [8, 12]),
    "resize_nearest_neighbor": resize("RESIZE_NEAREST_NEIGHBOR", [8, 12]),
    "space_to_batch_nd": lambda m: m.op(
        "SPACE_TO_BATCH_ND", [m.real(), m.ints([2, 2]), m.ints([[0, 0], [0, 0]])], [4, 2, 3, 8]
    ),
}

# By the op's name, then a word for the form.
FORMS = {
    "add five-axes": lambda m: m.op("ADD", [m.real(VOLUME), m.real([1, 2, 1, 4, 1])], VOLUME),
    "add int32": on_integers("ADD"),
    "add int64": lambda m: m.op(
        "ADD", [m.fed(np.ones([m.SAMPLES, 4], np.int64)), m.graph.constant([2], np.int64)], [4], dtypes=[np.int64]
    ),
    "add six-axes": lambda m: m.op("ADD", [m.real([2, *VOLUME]), m.real([2, *VOLUME])], [2, *VOLUME]),
    "add_n three": lambda m: m.op("ADD_N", [m.real(), m.real(), m.positive()], IMAGE),
    "arg_max deep": lambda m: m.op("ARG_MAX", [m.distinct(128), m.ints(1)], [1], dtypes=[np.int32], outputType=INT32),
    "arg_max int64": lambda m: m.op("ARG_MAX", [m.distinct(12), m.ints(1)], [1], dtypes=[np.int64], outputType=INT64),
    "average_pool_2d padded-wide": pool("AVERAGE_POOL_2D", [1, 12, 12, 4], [1, 12, 12, 4], 9, 1, builder.SAME),
    "average_pool_2d padded-far": pool("AVERAGE_POOL_2D", [1, 9, 9, 4], [1, 3, 3, 4], 4, 4, builder.SAME),
    "batch_matmul batched": one.MODELS["batch_matmul"],
    "batch_matmul computed": lambda m: m.op(
        "BATCH_MATMUL", [m.real([1, 2, 3, 8]), m.real([1, 2, 5, 8])], [1, 2, 3, 5], adjY=True
    ),
    "batch_matmul adjoint": lambda m: m.op("BATCH_MATMUL", [m.real([1, 3, 8]), m.weights(5, 8)], [1, 3, 5], adjY=True),
    "batch_matmul adjoint-left": lambda m: m.op(
        "BATCH_MATMUL", [m.real([1, 8, 3]), m.weights(8, 5)], [1, 3, 5], adjX=True
    ),
    "batch_matmul left": lambda m: m.op("BATCH_MATMUL", [m.weights(5, 8), m.real([8, 3])], [5, 3]),
    "cast from-int64": cast(np.int64, np.int32),
    "cast from-uint8": cast(np.uint8, np.float32),
    "cast to-bool": cast(np.float32, np.bool_),
    "concatenation many": lambda m: m.op("CONCATENATION", [m.real([1, 2, 4]) for _ in range(23)], [1, 46, 4], axis=1),
    "concatenation constant": lambda m: m.op(
        "CONCATENATION", [m.weights(1, 2, 4), m.real([1, 2, 4])], [1, 4, 4], axis=1
    ),
    "conv_2d far": strided_conv("CONV_2D", 4, [8, 5, 5, 8]),
    "conv_2d grouped": strided_conv("CONV_2D", 1, [8, 3, 3, 4]),
    "depthwise_conv_2d far": strided_conv("DEPTHWISE_CONV_2D", 4, [1, 5, 5, 8], depthMultiplier=1),
    "dynamic_update_slice constant": one.MODELS["dynamic_update_slice"],
    "embedding_lookup wide": lambda m: m.op("EMBEDDING_LOOKUP", [m.indices([5], 9), m.weights(9, 64)], [5, 64]),
    "fully_connected wide": lambda m: m.op("FULLY_CONNECTED", [m.real([3, 64]), m.weights(8, 64), None], [3, 8]),
    "fully_connected five-axes": lambda m: m.op(
        "FULLY_CONNECTED", [m.real(VOLUME), m.weights(5, 4), None], [*VOLUME[:-1], 5], keepNumDims=True
    ),
    "fully_connected no-bias": lambda m: m.op("FULLY_CONNECTED", [m.real([3, 8]), m.weights(5, 8), None], [3, 5]),
    "fully_connected kept-axes": lambda m: m.op(
        "FULLY_CONNECTED", [m.real(), m.weights(5, 8), m.weights(5)], [1, 4, 6, 5], keepNumDims=True
    ),
    "gather table": lambda m: m.op("GATHER", [m.weights(9, 8), m.indices([5], 9)], [5, 8]),
    "gather matrix": lambda m: m.op("GATHER", [m.weights(9, 8), m.indices([1, 5], 9)], [1, 5, 8]),
    "gather int64": lambda m: m.op("GATHER", [m.real([9, 7]), m.graph.constant([4, 1], np.int64)], [2, 7]),
    "gelu approximate": unary("GELU", approximate=True),
    "logistic small": unary("LOGISTIC", lambda m: m.real(IMAGE, -0.01, 0.01)),
    "logistic large": unary("LOGISTIC", lambda m: m.real(IMAGE, -30, 30)),
    "tanh small": unary("TANH", lambda m: m.real(IMAGE, -0.7, 0.7)),
    "max_pool_2d padded-far": pool("MAX_POOL_2D", [1, 9, 9, 4], [1, 3, 3, 4], 4, 4, builder.SAME),
    "max_pool_2d far": pool("MAX_POOL_2D", [1, 8, 8, 4], [1, 2, 2, 4], 4, 4, builder.SAME),
    "mean batch": mean([2, 4, 6, 8], [1, 2]),
    "mean depth": mean(IMAGE, [3]),
    "mean long": mean([1, 4100, 2], [1]),
    "mean image": mean(IMAGE, [1, 2]),
    "mirror_pad symmetric": lambda m: m.op("MIRROR_PAD", [m.real(), one.padding(m)], [1, 6, 8, 8], mode=1),
    "one_hot many": one.MODELS["one_hot"],
    "pad int64": lambda m: m.op(
        "PAD", [m.positive(), m.graph.constant([[0, 0], [1, 1], [2, 0], [0, 0]], np.int64)], [1, 6, 8, 8]
    ),
    "pad before-far": pad_before_far_conv,
    "pad matrix": lambda m: m.op("PAD", [m.positive([3, 8]), m.ints([[0, 0], [1, 1]])], [3, 10]),
    "pow root": power(0.5),
    "pow inverse-root": power(-0.5),
    "pow square": power(2),
    "reshape computed": lambda m: m.op(
        "RESHAPE", [m.real(), m.fed(np.tile(np.int32([24, 8]), [m.SAMPLES, 1]))], [24, 8]
    ),
    "resize_bilinear odd": one.MODELS["resize_bilinear"],
    "resize_bilinear centred": resize("RESIZE_BILINEAR", [16, 24], halfPixelCenters=True),
    "resize_nearest_neighbor odd": one.MODELS["resize_nearest_neighbor"],
    "select rows": lambda m: m.op("SELECT", [m.flags([3]), m.real([3, 2, 3]), m.real([3, 2, 3])], [3, 2, 3]),
    "softmax flat": lambda m: m.op("SOFTMAX", [m.real([1, 600], -0.1, 0.1)], [1, 600], beta=1.0),
    "softmax beta": unary("SOFTMAX", beta=2.0),
    "space_to_batch_nd padded": one.MODELS["space_to_batch_nd"],
    "squared_difference five-axes": lambda m: m.op(
        "SQUARED_DIFFERENCE", [m.real(VOLUME), m.real([1, 2, 1, 4, 1])], VOLUME
    ),
    "strided_slice five-axes": lambda m: strided(m, VOLUME, [1, 2, 3, 2, 4], [1, 1, 1, 2, 1]),
    "strided_slice depth": lambda m: strided(m, IMAGE, [1, 4, 6, 4], [1, 1, 1, 2]),
    "strided_slice shrinks": lambda m: strided(m, IMAGE, [1, 6, 8], [1, 1, 1, 1], shrinkAxisMask=2),
    "strided_slice backwards": lambda m: strided(m, IMAGE, IMAGE, [1, -1, 1, 1], beginMask=2, endMask=2),
    "strided_slice last": lambda m: m.op(
        "STRIDED_SLICE",
        [m.real([1, 6, 8]), m.ints([0, -1, 0]), m.ints([0, 0, 0]), m.ints([1, 1, 1])],
        [1, 8],
        beginMask=5,
        endMask=5,
        shrinkAxisMask=2,
    ),
    "tile many": lambda m: m.op("TILE", [m.real([2, 3]), m.ints([3, 12])], [6, 36]),
    "transpose five-axes": lambda m: m.op("TRANSPOSE", [m.real(VOLUME), m.ints([0, 2, 1, 4, 3])], [1, 3, 2, 4, 4]),
    "transpose_conv double": upward_conv(2),
    "transpose_conv even": upward_conv(2, kernel=3),
    "transpose_conv odd-both": upward_conv(2, kernel=3, height=5, short_by=1),
    "transpose_conv odd-input": upward_conv(2, kernel=3, height=5),
    "transpose_conv odd-result": upward_conv(2, kernel=5, short_by=1),
    "transpose_conv triple": upward_conv(3),
    "unidirectional_sequence_lstm projected": lambda m: one.lstm(m, "UNIDIRECTIONAL_SEQUENCE_LSTM", projection=True),
}


class Together(Sampled):
    """Models side by side in one, since a process for each would take minutes."""

    SAMPLES = 8

    def __init__(self, names):
        super().__init__()
        self.positions = {}
        for name in names:
            first = len(self.graph.table.outputs)
            (OPS | FORMS)[name](self)
            self.positions[name] = range(first, len(self.graph.table.outputs))
            for position in self.positions[name]:
                self.graph.table.tensors[self.graph.table.outputs[position]].name = f"{name}:{position}"
