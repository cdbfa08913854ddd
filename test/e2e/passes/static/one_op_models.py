"""A small float model for each op that has an integer kernel, keyed by the op's name in the IR."""

import numpy as np

from support import builder

IMAGE = [1, 4, 6, 8]
POOL = {"padding": builder.VALID, "strideW": 2, "strideH": 2, "filterWidth": 2, "filterHeight": 2}
STRIDES = {"padding": builder.SAME, "strideW": 1, "strideH": 1}


class Sampled:
    """A model under construction, with the samples of its inputs."""

    SAMPLES = 24

    def __init__(self):
        self.model, self.rng, self.samples = builder.Model(), np.random.default_rng(0), {}
        self.graph = self.model.main

    def fed(self, values):
        name = f"x{len(self.samples)}"
        self.samples[name] = values
        return self.graph.input(values.shape[1:], values.dtype, name=name)

    def real(self, shape=IMAGE, low=-2.0, high=3.0):
        return self.fed(self.rng.uniform(low, high, [self.SAMPLES, *shape]).astype(np.float32))

    def positive(self, shape=IMAGE):
        return self.real(shape, 0.5, 3.0)

    def whole(self, shape=IMAGE):
        """Floats far enough apart that rounding cannot reorder them."""
        return self.fed(self.rng.integers(0, 4, [self.SAMPLES, *shape]).astype(np.float32))

    def distinct(self, size):
        return self.fed(np.stack([self.rng.permutation(size)[None] for _ in range(self.SAMPLES)]).astype(np.float32))

    def indices(self, shape, limit):
        return self.fed(self.rng.integers(0, limit, [self.SAMPLES, *shape]).astype(np.int32))

    def flags(self, shape=IMAGE):
        return self.fed(self.rng.random([self.SAMPLES, *shape]) < 0.5)

    def weights(self, *shape, size=0.3):
        return self.graph.constant(self.rng.normal(0, size, shape), np.float32)

    def ints(self, values):
        return self.graph.constant(values, np.int32)

    def floats(self, values):
        return self.graph.constant(values, np.float32)

    def op(self, name, inputs, *shapes, dtypes=None, **fields):
        """Adds the op, with its results as the model's outputs."""
        dtypes = dtypes or [np.float32] * len(shapes)
        outputs = [self.graph.tensor(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
        self.graph.output(*self.graph.op(name, inputs, outputs, **fields))


def lstm(m, name, *, coupled=False, peepholes=False, projection=False, layer_norm=False):
    steps = [5] if name == "UNIDIRECTIONAL_SEQUENCE_LSTM" else []
    inputs, cells, outputs = 6, 16, 10 if projection else 16

    def gates(make, count=4, present=True):
        return [make() if present and (gate or not coupled) else None for gate in range(count)]

    operands = [
        m.real([2, *steps, inputs], -1, 1),
        *gates(lambda: m.weights(cells, inputs)),
        *gates(lambda: m.weights(cells, outputs)),
        *gates(lambda: m.weights(cells), 3, peepholes),
        *gates(lambda: m.weights(cells)),
        *([m.weights(outputs, cells), m.weights(outputs, size=0.1)] if projection else [None, None]),
        m.graph.variable([2, outputs]),
        m.graph.variable([2, cells]),
        *gates(lambda: m.floats(m.rng.uniform(0.5, 1.5, cells)), 4, layer_norm),
    ]
    m.op(name, operands, [2, *steps, outputs], fusedActivationFunction=builder.TANH)


def svdf(m):
    operands = [m.real([2, 6]), m.weights(16, 6), m.weights(16, 4), m.weights(8), m.graph.variable([2, 64])]
    m.op("SVDF", operands, [2, 8], rank=2, fusedActivationFunction=builder.RELU)


def unary(name, source=Sampled.real, **fields):
    return lambda m: m.op(name, [source(m)], IMAGE, **fields)


def binary(name):
    return lambda m: m.op(name, [m.real(), m.positive([1, 1, 6, 8])], IMAGE)


def comparison(name):
    return lambda m: m.op(name, [m.whole(), m.whole()], IMAGE, dtypes=[np.bool_])


def reduction(name, source=Sampled.real):
    return lambda m: m.op(name, [source(m), m.ints([1])], [1, 6, 8])


def position(name):
    return lambda m: m.op(
        name, [m.distinct(12), m.ints(1)], [1], dtypes=[np.int32], outputType=builder.tensor_type(np.int32)
    )


def padding(m):
    return m.ints([[0, 0], [1, 1], [2, 0], [0, 0]])


MODELS = {
    "conv_2d": lambda m: m.op("CONV_2D", [m.real(), m.weights(5, 3, 3, 8), m.weights(5)], [1, 4, 6, 5], **STRIDES),
    "depthwise_conv_2d": lambda m: m.op(
        "DEPTHWISE_CONV_2D",
        [m.real(), m.weights(1, 3, 3, 16), m.weights(16)],
        [1, 4, 6, 16],
        depthMultiplier=2,
        **STRIDES,
    ),
    "transpose_conv": lambda m: m.op(
        "TRANSPOSE_CONV", [m.ints([1, 4, 6, 5]), m.weights(5, 3, 3, 8), m.real(), m.weights(5)], [1, 4, 6, 5], **STRIDES
    ),
    "fully_connected": lambda m: m.op("FULLY_CONNECTED", [m.real([3, 8]), m.weights(5, 8), m.weights(5)], [3, 5]),
    "batch_matmul": lambda m: m.op("BATCH_MATMUL", [m.real([2, 3, 8]), m.weights(2, 8, 5)], [2, 3, 5]),
    "embedding_lookup": lambda m: m.op("EMBEDDING_LOOKUP", [m.indices([5], 9), m.weights(9, 7)], [5, 7]),
    "lstm": lambda m: lstm(m, "LSTM"),
    "unidirectional_sequence_lstm": lambda m: lstm(m, "UNIDIRECTIONAL_SEQUENCE_LSTM"),
    "svdf": svdf,
    **{name.lower(): binary(name) for name in ["ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM"]},
    **{
        name.lower(): unary(name)
        for name in [
            "ABS",
            "ELU",
            "EXP",
            "GELU",
            "HARD_SWISH",
            "LOGISTIC",
            "LOG_SOFTMAX",
            "RELU",
            "RELU6",
            "RELU_0_TO_1",
            "RELU_N1_TO_1",
            "TANH",
        ]
    },
    **{name.lower(): unary(name, Sampled.positive) for name in ["LOG", "RSQRT", "SQRT"]},
    "softmax": unary("SOFTMAX", beta=1.0),
    "leaky_relu": unary("LEAKY_RELU", alpha=0.2),
    "l2_normalization": unary("L2_NORMALIZATION", options=builder.schema.L2NormOptionsT()),
    "prelu": lambda m: m.op("PRELU", [m.real(), m.weights(1, 1, 8)], IMAGE),
    **{
        name.lower(): comparison(name)
        for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    },
    **{name.lower(): reduction(name) for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"]},
    "reduce_prod": reduction("REDUCE_PROD", Sampled.positive),
    "arg_max": position("ARG_MAX"),
    "arg_min": position("ARG_MIN"),
    "topk_v2": lambda m: m.op("TOPK_V2", [m.distinct(12), m.ints(3)], [1, 3], [1, 3], dtypes=[np.float32, np.int32]),
    "shape": lambda m: m.op("SHAPE", [m.real()], [4], dtypes=[np.int32], outType=builder.tensor_type(np.int32)),
    "rank": lambda m: m.op("RANK", [m.real()], [], dtypes=[np.int32]),
    "average_pool_2d": lambda m: m.op("AVERAGE_POOL_2D", [m.real()], [1, 2, 3, 8], **POOL),
    "max_pool_2d": lambda m: m.op("MAX_POOL_2D", [m.real()], [1, 2, 3, 8], **POOL),
    "resize_bilinear": lambda m: m.op("RESIZE_BILINEAR", [m.real(), m.ints([8, 9])], [1, 8, 9, 8]),
    "resize_nearest_neighbor": lambda m: m.op("RESIZE_NEAREST_NEIGHBOR", [m.real(), m.ints([8, 9])], [1, 8, 9, 8]),
    "reshape": lambda m: m.op("RESHAPE", [m.real(), m.ints([24, 8])], [24, 8]),
    "squeeze": lambda m: m.op("SQUEEZE", [m.real()], [4, 6, 8], squeezeDims=[0]),
    "expand_dims": lambda m: m.op("EXPAND_DIMS", [m.real([3, 8]), m.ints(0)], [1, 3, 8]),
    "transpose": lambda m: m.op("TRANSPOSE", [m.real(), m.ints([0, 3, 1, 2])], [1, 8, 4, 6]),
    "reverse_v2": lambda m: m.op("REVERSE_V2", [m.real(), m.ints([1])], IMAGE),
    "reverse_sequence": lambda m: m.op("REVERSE_SEQUENCE", [m.real(), m.ints([3])], IMAGE, seqDim=1, batchDim=0),
    "tile": lambda m: m.op("TILE", [m.real(), m.ints([1, 2, 1, 1])], [1, 8, 6, 8]),
    "broadcast_to": lambda m: m.op("BROADCAST_TO", [m.real(), m.ints([3, 4, 6, 8])], [3, 4, 6, 8], version=2),
    "fill": lambda m: m.op("FILL", [m.ints([2, 3]), m.real([])], [2, 3]),
    "slice": lambda m: m.op("SLICE", [m.real(), m.ints([0, 1, 1, 0]), m.ints([1, 2, 3, 8])], [1, 2, 3, 8]),
    "strided_slice": lambda m: m.op(
        "STRIDED_SLICE", [m.real(), m.ints([0, 0, 0, 0]), m.ints(IMAGE), m.ints([1, 2, 2, 1])], [1, 2, 3, 8]
    ),
    "split": lambda m: m.op("SPLIT", [m.ints(3), m.real()], [1, 4, 6, 4], [1, 4, 6, 4], numSplits=2),
    "split_v": lambda m: m.op(
        "SPLIT_V", [m.real(), m.ints([3, 5]), m.ints(3)], [1, 4, 6, 3], [1, 4, 6, 5], numSplits=2
    ),
    "unpack": lambda m: m.op("UNPACK", [m.real([2, 8])], [8], [8], num=2, axis=0),
    "pack": lambda m: m.op("PACK", [m.real([3, 8]), m.positive([3, 8])], [2, 3, 8], valuesCount=2, axis=0),
    "concatenation": lambda m: m.op("CONCATENATION", [m.real(), m.positive()], [1, 4, 6, 16], axis=3),
    "gather": lambda m: m.op("GATHER", [m.real([9, 7]), m.indices([5], 9)], [5, 7]),
    "gather_nd": lambda m: m.op("GATHER_ND", [m.weights(9, 7), m.indices([5, 1], 9)], [5, 7]),
    "one_hot": lambda m: m.op(
        "ONE_HOT", [m.indices([5], 7), m.ints(7), m.floats(0.9), m.floats(-0.2)], [5, 7], axis=-1
    ),
    "sparse_to_dense": lambda m: m.op(
        "SPARSE_TO_DENSE", [m.ints([1, 4]), m.ints([6]), m.real([2]), m.floats(0.5)], [6]
    ),
    "scatter_nd": lambda m: m.op("SCATTER_ND", [m.ints([[4], [1]]), m.real([2, 7]), m.ints([6, 7])], [6, 7]),
    "dynamic_update_slice": lambda m: m.op(
        "DYNAMIC_UPDATE_SLICE", [m.real(), m.positive([1, 2, 6, 8]), m.ints([0, 1, 0, 0])], IMAGE
    ),
    "select": lambda m: m.op("SELECT", [m.flags(), m.real(), m.positive()], IMAGE),
    "select_v2": lambda m: m.op("SELECT_V2", [m.flags(), m.real(), m.floats(0.5)], IMAGE),
    "pad": lambda m: m.op("PAD", [m.positive(), padding(m)], [1, 6, 8, 8]),
    "padv2": lambda m: m.op("PADV2", [m.positive(), padding(m), m.floats(-1.5)], [1, 6, 8, 8]),
    "mirror_pad": lambda m: m.op("MIRROR_PAD", [m.real(), padding(m)], [1, 6, 8, 8]),
    "matrix_set_diag": lambda m: m.op("MATRIX_SET_DIAG", [m.real([2, 4, 4]), m.positive([2, 4])], [2, 4, 4]),
    "matrix_diag": lambda m: m.op("MATRIX_DIAG", [m.real([2, 4])], [2, 4, 4]),
    "space_to_depth": lambda m: m.op("SPACE_TO_DEPTH", [m.real()], [1, 2, 3, 32], blockSize=2),
    "depth_to_space": lambda m: m.op("DEPTH_TO_SPACE", [m.real()], [1, 8, 12, 2], blockSize=2),
    "space_to_batch_nd": lambda m: m.op(
        "SPACE_TO_BATCH_ND", [m.real(), m.ints([2, 2]), m.ints([[1, 1], [0, 0]])], [4, 3, 3, 8]
    ),
    "batch_to_space_nd": lambda m: m.op(
        "BATCH_TO_SPACE_ND", [m.real([4, 2, 3, 8]), m.ints([2, 2]), m.ints([[0, 0], [0, 0]])], IMAGE
    ),
}
