"""The int4 scale search and GPTQ, judged in LiteRT on models whose inputs are uneven and correlated."""

import numpy as np
import pytest

from support import builder, litert

WIDTH, HIDDEN, TOKENS = 64, 160, 16


def activations(seed, samples, shape=(1, TOKENS)):
    """Rows near a subspace of 12 dimensions, in which some columns are far larger than others."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    basis, sizes = fixed.standard_normal((12, WIDTH)), np.exp(fixed.standard_normal(WIDTH))
    rows = rng.standard_normal((samples, *shape, 12)) @ basis + 0.3 * rng.standard_normal((samples, *shape, WIDTH))
    return np.float32(rows * sizes)


def weights(*shape):
    return np.float32(np.random.default_rng(shape).standard_normal(shape) / np.sqrt(shape[-1]))


def dense(graph, x, matrix, **keywords):
    result = graph.tensor([1, TOKENS, len(matrix)])
    return graph.op("FULLY_CONNECTED", [x, graph.constant(matrix, **keywords), None], result, keepNumDims=True)


def two_layers():
    model = builder.Model()
    hidden = dense(model.main, model.main.input([1, TOKENS, WIDTH], name="x"), weights(HIDDEN, WIDTH))
    model.main.output(dense(model.main, hidden, weights(WIDTH, HIDDEN)))
    return model


@pytest.fixture
def quantize(quantfold, tmp_path):
    """Gives the quantized model's bytes. `samples` is the array of the input `x`, or arrays by name."""

    def run(model, *flags, samples=None, as_statistics=False):
        source, result, data = tmp_path / "float.tflite", tmp_path / "int4.tflite", tmp_path / "samples.npz"
        model.save(source)
        if samples is not None:
            np.savez(data, **(samples if isinstance(samples, dict) else {"x": samples}))
            if as_statistics:
                quantfold("calibrate", source, data, "-o", tmp_path / "stats")
            flags += ("--stats", tmp_path / "stats") if as_statistics else ("--calibration", data)
        quantfold("quantize", source, "-o", result, *flags)
        return result.read_bytes()

    return run


def sqnr(model, quantized, shape=(1, TOKENS)):
    unseen = activations(99, 8, shape)
    return litert.sqnr(*([litert.run(each, x)[0] for x in unseen] for each in (model, quantized)))


def int4_tensors(table):
    return [tensor for graph in table.subgraphs for tensor in graph.tensors if builder.type_name(tensor) == "INT4"]


@pytest.mark.parametrize(
    "flags", [("--scheme", "dynamic-int4"), ("--scheme", "weight-int4")], ids=["blocks", "channels"]
)
def test_each_method_beats_the_one_before(quantize, flags):
    model, samples = two_layers(), activations(1, 24)
    plain = sqnr(model, quantize(model, *flags))
    weighted = sqnr(model, quantize(model, *flags, samples=samples, as_statistics=True))
    compensated = sqnr(model, quantize(model, *flags, samples=samples))
    assert 15 < plain < weighted < compensated - 3


def test_block_scales_beat_plain_rounding_and_suit_xnnpack(quantize):
    matrix = weights(HIDDEN, WIDTH)
    matrix[0, :32], matrix[1] = 0, matrix[1] * 1e-6
    model = builder.Model()
    model.main.output(dense(model.main, model.main.input([1, TOKENS, WIDTH], name="x"), matrix))
    quantized = quantize(model, "--scheme", "dynamic-int4")
    table = builder.read(quantized)
    (tensor,) = int4_tensors(table)
    levels = builder.constant_data(table, tensor).reshape(-1, 32)
    scales = np.float32(builder.constant_data(table, table.subgraphs[0].tensors[tensor.quantization.details.scales]))
    assert (scales > 0).all()
    assert not (scales.view(np.uint32) & 0xFFFF).any()
    assert set(levels.flat) == set(range(-8, 8))

    blocks = matrix.reshape(-1, 32)
    steps = np.maximum(np.abs(blocks).max(axis=1, keepdims=True), 1e-9) / 7
    plain = litert.sqnr(blocks, np.round(blocks / steps) * steps)
    assert litert.sqnr(blocks, levels * scales.reshape(-1, 1)) > plain + 0.7
    assert sqnr(model, quantized) > 18


def test_sample_order_and_threads_do_not_change_the_bytes(quantize):
    samples = activations(1, 12) * np.float32(10.0 ** np.linspace(-3, 3, 12)).reshape(-1, 1, 1, 1)
    forward = quantize(two_layers(), "--scheme", "dynamic-int4", "--threads", 1, samples=samples)
    backward = quantize(two_layers(), "--scheme", "dynamic-int4", "--threads", 3, samples=samples[::-1])
    assert forward == backward
    assert forward != quantize(two_layers(), "--scheme", "dynamic-int4", samples=samples[:6])


def test_silent_samples_leave_the_plain_result(quantize):
    silent = np.zeros((2, 1, TOKENS, WIDTH), np.float32)
    plain = quantize(two_layers(), "--scheme", "dynamic-int4")
    assert quantize(two_layers(), "--scheme", "dynamic-int4", samples=silent) == plain


def test_a_convolution_is_compensated_across_its_input_channels(quantize):
    model, shape = builder.Model(), (1, 6, 6)
    g = model.main
    operands = [g.input([*shape, WIDTH], name="x"), g.constant(weights(8, 3, 3, WIDTH)), g.constant(np.zeros(8, "f"))]
    g.output(g.op("CONV_2D", operands, g.tensor([*shape, 8]), strideH=1, strideW=1))
    plain = quantize(model, "--scheme", "weight-int4")
    compensated = quantize(model, "--scheme", "weight-int4", samples=activations(1, 8, shape))
    assert sqnr(model, compensated, shape) > sqnr(model, plain, shape) + 3


def test_a_table_tied_across_signatures_stays_stored_once(quantize):
    model, matrix = builder.Model(), weights(HIDDEN, WIDTH)
    buffer = model.buffer(matrix)
    for key, g in (("first", model.main), ("second", model.subgraph("second"))):
        ids, embeddings = g.input([TOKENS], np.int32, name="ids"), g.constant(matrix, buffer=buffer)
        rows = g.op("EMBEDDING_LOOKUP", [ids, embeddings], g.tensor([TOKENS, WIDTH]))
        g.output(rows, dense(g, g.input([1, TOKENS, WIDTH], name="x"), matrix, buffer=buffer))
        model.signature(key, g)
    ids = np.arange(8 * TOKENS, dtype=np.int32).reshape(8, TOKENS)
    inputs = {"ids": ids, "x": activations(1, 8)}
    samples = {f"{key}/{name}": values for key in ("first", "second") for name, values in inputs.items()}
    quantized = quantize(model, "--scheme", "dynamic-int4", samples=samples)

    tensors = int4_tensors(builder.read(quantized))
    assert len(tensors) >= 2
    assert len({tensor.buffer for tensor in tensors}) == 1
    feed = {"ids": ids[0], "x": activations(2, 1)[0]}
    expected, actual = (litert.run_signature(each, feed, "second") for each in (model, quantized))
    assert all(litert.sqnr(expected[name], actual[name]) > 18 for name in expected)


@pytest.mark.parametrize(("count", "remark"), [(3, "warning"), (4, "Note"), (10, None)])
def test_too_few_samples_are_pointed_out(quantfold, tmp_path, count, remark):
    source, data = tmp_path / "float.tflite", tmp_path / "samples.npz"
    two_layers().save(source)
    np.savez(data, x=activations(1, count))
    flags = ("--scheme", "dynamic-int4", "--calibration", data, "--threads", 1)
    done = quantfold("quantize", source, "-o", tmp_path / "int4.tflite", *flags)
    lines = [line for line in (done.stderr + done.stdout).splitlines() if "fewer input vectors" in line]
    assert [line.partition(":")[0] for line in lines] == ([remark] if remark else [])
