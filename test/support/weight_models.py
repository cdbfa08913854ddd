"""One small float model for each op that has weights, for the schemes with float activations."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support import builder

N = 32  # Inputs and units of every layer.


class Graph:
    def __init__(self):
        self.model = builder.Model()
        self.g = self.model.main
        self.rng = np.random.default_rng(0)

    def weights(self, *shape, axis=None, name=None):
        """With `axis`, the channels' sizes are up to 30-fold apart, so that a wrong or missing axis shows."""
        values = self.rng.normal(0, 0.15, shape)
        if axis is not None:
            values = np.moveaxis(np.moveaxis(values, axis, -1) * np.geomspace(1 / 30, 1, shape[axis]), -1, axis)
        return self.g.constant(values, np.float32, name=name)

    def ints(self, *values):
        return self.g.constant(values, np.int32)

    def finish(self, op, operands, *shapes, **options):
        self.g.output(*self.g.op(op, operands, [self.g.tensor(shape) for shape in shapes], **options))
        return self.model

    def lstm_weights(self):
        matrices = [self.weights(N, N) for _ in range(8)]
        return [*matrices, *(self.weights(N) for _ in range(7)), self.weights(N, N), self.weights(N)]

    def rnn_weights(self):
        return [self.weights(N, N), self.weights(N, N), self.weights(N), self.g.variable([1, N])]

    def states(self, count):
        return [self.g.variable([1, N]) for _ in range(count)]


STRIDES = {"strideW": 1, "strideH": 1}
TANH = {"fusedActivationFunction": builder.TANH}
IMAGE, VOLUME, ROW, SEQUENCE = [1, 4, 4, N], [1, 2, 2, 2, N], [1, N], [1, 3, N]


def conv_2d(m, depth=N):
    return m.finish("CONV_2D", [m.g.input(IMAGE), m.weights(N, 3, 3, depth, axis=0), m.weights(N)], IMAGE, **STRIDES)


def grouped_conv_2d(m):
    return conv_2d(m, N // 4)


def depthwise_conv_2d(m):
    operands = [m.g.input(IMAGE), m.weights(1, 3, 3, N, axis=3), m.weights(N)]
    return m.finish("DEPTHWISE_CONV_2D", operands, IMAGE, depthMultiplier=1, **STRIDES)


def transpose_conv(m):
    return m.finish(
        "TRANSPOSE_CONV", [m.ints(*IMAGE), m.weights(N, 3, 3, N, axis=0), m.g.input(IMAGE)], IMAGE, **STRIDES
    )


def conv_3d(m):
    return m.finish(
        "CONV_3D", [m.g.input(VOLUME), m.weights(1, 2, 2, N, N, axis=4), None], VOLUME, strideD=1, **STRIDES
    )


def conv_3d_transpose(m):
    operands = [m.ints(*VOLUME), m.weights(1, 2, 2, N, N, axis=3), m.g.input(VOLUME)]
    return m.finish("CONV_3D_TRANSPOSE", operands, VOLUME, strideD=1, **STRIDES)


def fully_connected(m):
    return m.finish("FULLY_CONNECTED", [m.g.input([2, 2 * N]), m.weights(N, 2 * N, axis=0), None], [2, N])


def batch_matmul(m):
    return m.finish("BATCH_MATMUL", [m.g.input(SEQUENCE), m.weights(N, N, axis=1)], SEQUENCE)


def batch_matmul_adjoint(m):
    return m.finish("BATCH_MATMUL", [m.g.input(SEQUENCE), m.weights(N, N, axis=0)], SEQUENCE, adjY=True)


def batch_matmul_batched(m):
    return m.finish("BATCH_MATMUL", [m.g.input([2, 3, N]), m.weights(2, N, N, axis=2)], [2, 3, N])


def batch_matmul_left(m):
    return m.finish("BATCH_MATMUL", [m.weights(N, N, axis=0), m.g.input([N, 3])], [N, 3])


def embedding_lookup(m):
    return m.finish("EMBEDDING_LOOKUP", [m.g.input([N], np.int32), m.weights(N, N, axis=0)], [N, N])


def gather(m):
    return m.finish("GATHER", [m.weights(N, N, axis=1), m.g.input([N], np.int32)], [N, N], axis=1)


def lstm(m):
    return m.finish("LSTM", [m.g.input(ROW), *m.lstm_weights(), *m.states(2), *[None] * 4], ROW, **TANH)


def unidirectional_sequence_lstm(m):
    operands = [m.g.input(SEQUENCE), *m.lstm_weights(), *m.states(2), *[None] * 4]
    return m.finish("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, SEQUENCE, **TANH)


def bidirectional_sequence_lstm(m):
    operands = [m.g.input(SEQUENCE), *m.lstm_weights(), *m.lstm_weights(), *m.states(4), *[None] * 9]
    return m.finish("BIDIRECTIONAL_SEQUENCE_LSTM", operands, SEQUENCE, SEQUENCE, timeMajor=False, **TANH)


def rnn(m):
    return m.finish("RNN", [m.g.input(ROW), *m.rnn_weights()], ROW, **TANH)


def unidirectional_sequence_rnn(m):
    return m.finish("UNIDIRECTIONAL_SEQUENCE_RNN", [m.g.input(SEQUENCE), *m.rnn_weights()], SEQUENCE, **TANH)


def bidirectional_sequence_rnn(m):
    operands = [m.g.input(SEQUENCE), *m.rnn_weights(), *m.rnn_weights(), None, None, None]
    return m.finish("BIDIRECTIONAL_SEQUENCE_RNN", operands, SEQUENCE, SEQUENCE, **TANH)


def svdf(m):
    operands = [m.g.input(ROW), m.weights(N, N), m.weights(N, 4), None, m.g.variable([1, 4 * N])]
    return m.finish("SVDF", operands, ROW, rank=1)


RECURRENT = [
    lstm,
    unidirectional_sequence_lstm,
    bidirectional_sequence_lstm,
    rnn,
    unidirectional_sequence_rnn,
    bidirectional_sequence_rnn,
    svdf,
]
WITH_CHANNELS = [
    conv_2d,
    grouped_conv_2d,
    depthwise_conv_2d,
    transpose_conv,
    conv_3d,
    conv_3d_transpose,
    fully_connected,
    batch_matmul,
    batch_matmul_adjoint,
    batch_matmul_batched,
    batch_matmul_left,
    embedding_lookup,
    gather,
]


def inputs_for(model):
    """Floats, or each row's index once."""
    (tensor,) = (model.main.table.tensors[i] for i in model.main.table.inputs)
    if tensor.type == schema.TensorType.INT32:
        return np.arange(N, dtype=np.int32)
    return np.random.default_rng(1).normal(0, 1, tensor.shape).astype(np.float32)
