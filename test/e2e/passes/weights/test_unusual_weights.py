"""Ops whose hybrid kernel is wrong for some shapes or options, and weights that are not plain constants."""

import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support import builder, litert
from support.weight_models import IMAGE, ROW, SEQUENCE, STRIDES, TANH, Graph, N


def matmul_with_two_batch_axes(m):
    return m.finish("BATCH_MATMUL", [m.g.input([2, 3, 4, N]), m.weights(N, N)], [2, 3, 4, N])


def time_major_bidirectional_rnn(m):
    operands = [m.g.input([3, 1, N]), *m.rnn_weights(), *m.rnn_weights(), None, None, None]
    return m.finish("BIDIRECTIONAL_SEQUENCE_RNN", operands, [3, 1, N], [3, 1, N], timeMajor=True, **TANH)


def diagonal_lstm(m):
    weights = [m.weights(N, N) for _ in range(4)] + [m.weights(N) for _ in range(4)]
    biases = [m.weights(N) for _ in range(4)]
    operands = [m.g.input(SEQUENCE), *weights, *[None] * 3, *biases, None, None, *m.states(2), *[None] * 4]
    return m.finish("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, SEQUENCE, diagonalRecurrentTensors=True, **TANH)


def float16_bias(m):
    return m.g.op("DEQUANTIZE", [m.g.constant(np.full(N, 0.25), np.float16)], m.g.tensor([N]), version=3)


def dense_with_float16_bias(m):
    return m.finish("FULLY_CONNECTED", [m.g.input(ROW), m.weights(N, N), float16_bias(m)], ROW)


def conv_with_float16_bias(m):
    return m.finish("CONV_2D", [m.g.input(IMAGE), m.weights(N, 1, 1, N), float16_bias(m)], IMAGE, **STRIDES)


def grouped_conv_of_unknown_depth(m):
    x = m.g.op("RELU", [m.g.input(IMAGE)], m.g.tensor([-1] * 4))
    return m.finish("CONV_2D", [x, m.weights(N, 3, 3, N // 4), m.weights(N)], IMAGE, **STRIDES)


def dense_of_unknown_rank(m):
    x = m.g.op("RELU", [m.g.input(ROW)], m.g.tensor([]))
    m.g.table.tensors[x].hasRank = False
    return m.finish("FULLY_CONNECTED", [x, m.weights(N, N), None], ROW)


MISREAD = [matmul_with_two_batch_axes, time_major_bidirectional_rnn, diagonal_lstm]
REFUSED = [dense_with_float16_bias, conv_with_float16_bias, grouped_conv_of_unknown_depth, dense_of_unknown_rank]


@pytest.mark.parametrize("make", MISREAD + REFUSED)
def test_no_kernel_gets_a_form_that_it_cannot_run(quantfold, tmp_path, make):
    model, out = make(Graph()), tmp_path / "out.tflite"
    path, x = model.save(tmp_path / "in.tflite"), litert.random_inputs(model)
    expected = litert.run(model, x, "optimized")
    # A clean-up widens a float16 bias, which lets the op have int4 blocks. The reference kernels misread those.
    as_it_is = ["--without", "clean-up"]
    for flags in [[], as_it_is, ["--per-tensor"], ["--scheme", "dynamic-int4", *as_it_is]]:
        summary = json.loads(quantfold("quantize", path, "-o", out, "--json", "--min-elements", 0, *flags).stdout)
        assert summary["weights_quantized"] > 0 == summary["weights_float"]
        for kernels in litert.KERNELS:
            for want, got in zip(expected, litert.run(out, x, kernels), strict=True):
                assert litert.sqnr(want, got) > 30, (flags, kernels)


def test_a_batch_of_one_may_be_resized(quantfold, tmp_path):
    m, out = Graph(), tmp_path / "out.tflite"
    model = m.finish("BATCH_MATMUL", [m.g.input([1, 3, 4, N]), m.weights(N, N)], [1, 3, 4, N])
    quantfold("quantize", model.save(tmp_path / "in.tflite"), "-o", out)
    x = m.rng.standard_normal((2, 3, 4, N), np.float32)
    assert litert.sqnr(litert.run(model, x)[0], litert.run(out, x, "optimized")[0]) > 30


def test_readers_with_different_channel_axes_share_one_scale(quantfold, tmp_path):
    m, out = Graph(), tmp_path / "out.tflite"
    weights = m.weights(N, N)
    hidden = m.g.op("FULLY_CONNECTED", [m.g.input(ROW), weights, None], m.g.tensor(ROW))
    model = m.finish("BATCH_MATMUL", [hidden, weights], ROW)
    quantfold("quantize", model.save(tmp_path / "in.tflite"), "-o", out, "--per-tensor")
    x, table = litert.random_inputs(model), builder.read(out)
    assert litert.sqnr(litert.run(model, x)[0], litert.run(out, x)[0]) > 30
    assert builder.op_names(table) == ["FULLY_CONNECTED", "BATCH_MATMUL"]
    assert sum(buffer.data is not None for buffer in table.buffers) == 1


def breaches_with_int8(quantfold, folder, model, operands):
    for index in model.main.table.operators[0].inputs[operands]:
        tensor = model.main.table.tensors[index]
        tensor.type = schema.TensorType.INT8
        tensor.quantization = schema.QuantizationParametersT(scale=[0.01], zeroPoint=[0])
    inspection = json.loads(quantfold("inspect", model.save(folder / "in.tflite"), "--json").stdout)
    return {breach["rule"] for breach in inspection["breaches"]}


def test_inspect_reports_the_misread_forms(quantfold, tmp_path):
    def rules(make, last):
        return " ".join(breaches_with_int8(quantfold, tmp_path, make(Graph()), slice(1, last + 1)))

    assert "several batch axes" in rules(matmul_with_two_batch_axes, 1)
    assert "time-major" in rules(time_major_bidirectional_rnn, 2)
    assert "diagonal" in rules(diagonal_lstm, 8)
    assert not rules(diagonal_lstm, 4)


def sparse(m, dtype=np.float32):
    """A diagonal matrix."""
    weights = m.g.tensor([N, N], dtype, buffer=m.model.buffer(np.ones(N, dtype)))
    starts, columns = schema.Int32VectorT(list(range(N + 1))), schema.Int32VectorT(list(range(N)))
    axes = [schema.DimensionMetadataT(0, N), schema.DimensionMetadataT(1, 0, 1, starts, 1, columns)]
    m.g.table.tensors[weights].sparsity = schema.SparsityParametersT([0, 1], [], axes)
    return weights


def densified(m):
    return m.g.op("DENSIFY", [sparse(m)], m.g.tensor([N, N]))


def densified_float16(m):
    halves = m.g.op("DENSIFY", [sparse(m, np.float16)], m.g.tensor([N, N], np.float16))
    return m.g.op("DEQUANTIZE", [halves], m.g.tensor([N, N]), version=3)


def external(m):
    weights = m.g.tensor([N, N])
    m.g.table.tensors[weights].externalBuffer = 1
    return weights


def transposed(m):
    return m.g.op("TRANSPOSE", [m.weights(N, N), m.ints(1, 0)], m.g.tensor([N, N]))


def through_a_branch(m):
    branch = m.model.subgraph("branch")
    branch.output(branch.input([N, N]))
    operands = [m.g.input([], bool), m.weights(N, N)]
    return m.g.op("IF", operands, m.g.tensor([N, N]), thenSubgraphIndex=1, elseSubgraphIndex=1)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (sparse, "1 constant is sparse"),
        (densified, "1 constant is sparse"),
        (densified_float16, "1 weight is quantized already"),
        (external, "1 constant is stored in another file"),
        (transposed, "1 constant is transposed or otherwise changed on the way to its op"),
        (through_a_branch, "1 constant is passed to a loop, branch or composite"),
    ],
)
def test_the_warning_says_why_a_weight_is_out_of_reach(quantfold, tmp_path, weights, cause):
    m, out = Graph(), tmp_path / "out.tflite"
    model = m.finish("FULLY_CONNECTED", [m.g.input(ROW), weights(m), None], ROW)
    done = quantfold("quantize", model.save(tmp_path / "in.tflite"), "-o", out, "--without", "clean-up")
    assert done.stderr.endswith(f"as they are: {cause}\n")
    assert out.read_bytes() == builder.content(model)
