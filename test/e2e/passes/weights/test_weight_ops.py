"""Every op that has weights, under every scheme without samples, in LiteRT's three sets of kernels."""

import json

import numpy as np
import pytest

from support import builder, litert
from support.weight_models import RECURRENT, WITH_CHANNELS, Graph, inputs_for

KERNELS = ["reference", "optimized", "xnnpack"]
# A kernel that misreads its weights gives about 0 dB.
FLOORS = {"dynamic-int8": 30, "weight-int8": 33, "float16": 55, "dynamic-int4": 14, "weight-int4": 10}


def quantize(quantfold, folder, model, *flags):
    out = folder / "out.tflite"
    done = quantfold("quantize", model.save(folder / "in.tflite"), "-o", out, "--json", *flags)
    return out, json.loads(done.stdout), done.stderr


def name_of(make):
    return make.__name__


@pytest.mark.parametrize("make", WITH_CHANNELS + RECURRENT, ids=name_of)
def test_each_scheme_runs_and_stays_close(quantfold, tmp_path, make):
    model = make(Graph())
    x = inputs_for(model)
    expected = litert.run(model, x, "optimized")
    runs = [([scheme], floor) for scheme, floor in FLOORS.items()] + [(["dynamic-int8", "--per-tensor"], 26)]
    for flags, floor in runs:
        out, summary, warnings = quantize(quantfold, tmp_path, model, "--min-elements", 0, "--scheme", *flags)
        unexpected = [line for line in warnings.splitlines() if "int4 without samples" not in line]
        assert (summary["weights_float"], unexpected) == (0, []), flags
        assert summary["weights_quantized"] > 0
        in_blocks = any("blocks" in (decision["format"] or "") for decision in summary["decisions"])
        for kernels in KERNELS[in_blocks:]:  # The reference kernels cannot read blocks.
            for want, got in zip(expected, litert.run(out, x, kernels), strict=True):
                assert litert.sqnr(want, got) > floor, (flags, kernels)


@pytest.mark.parametrize("make", WITH_CHANNELS, ids=name_of)
def test_the_quietest_channel_keeps_its_precision(quantfold, tmp_path, make):
    model = make(Graph())
    out, _, _ = quantize(quantfold, tmp_path, model, "--min-elements", 0)
    table = builder.read(out)
    (weight,) = (tensor for tensor in table.subgraphs[0].tensors if builder.type_name(tensor) == "INT8")
    levels = np.moveaxis(builder.constant_data(table, weight), weight.quantization.quantizedDimension, 0)
    assert np.all(np.abs(levels).reshape(len(levels), -1).max(axis=1) >= 112)  # A short row searches its scale.
    assert weight.quantization.scale[-1] > 10 * weight.quantization.scale[0]


@pytest.mark.parametrize("make", RECURRENT, ids=name_of)
@pytest.mark.parametrize("cause", ["small", "skipped", "not finite"])
def test_a_recurrent_op_is_quantized_whole_or_not_at_all(quantfold, tmp_path, make, cause):
    model = make(Graph())
    second = model.main.table.tensors[model.main.table.operators[0].inputs[2]]
    second.name = "second"
    flags = ["--min-elements", 1025 if cause == "small" else 0] + ["--skip", "^second$"] * (cause == "skipped")
    if cause == "not finite":
        second.buffer = model.buffer(np.full(second.shape, np.inf, np.float32))
    out, summary, warnings = quantize(quantfold, tmp_path, model, *flags)
    assert summary["weights_quantized"] == 0
    assert warnings.count("cannot mix float and quantized weights: operand") == 1
    assert out.read_bytes() == model.bytes()


def test_hybrid_ops_and_their_versions(quantfold, tmp_path):
    by_name = {make.__name__: make for make in WITH_CHANNELS}
    expected = {
        "fully_connected": {"FULLY_CONNECTED": 12},
        "conv_2d": {"CONV_2D": 5},
        "embedding_lookup": {"EMBEDDING_LOOKUP": 4},
        "depthwise_conv_2d": {"DEQUANTIZE": 5, "DEPTHWISE_CONV_2D": 1},
    }
    for name, versions in expected.items():
        out, _, _ = quantize(quantfold, tmp_path, by_name[name](Graph()), "--min-elements", 0)
        table = builder.read(out)
        found = {
            builder.op_name(table, op): table.operatorCodes[op.opcodeIndex].version
            for op in table.subgraphs[0].operators
        }
        assert found == versions


@pytest.mark.parametrize("scheme", ["dynamic-int8", "weight-int8", "float16", "dynamic-int4"])
@pytest.mark.parametrize("reader", ["GATHER", "EMBEDDING_LOOKUP"])
def test_tied_weights_are_stored_once(quantfold, tmp_path, scheme, reader):
    m = Graph()
    values = m.rng.normal(0, 1, (256, 64)).astype(np.float32)
    buffer = m.model.buffer(values)
    table, head = (m.g.constant(values, buffer=buffer) for _ in range(2))
    operands = [m.g.input([4], np.int32), table]
    rows = m.g.op(reader, operands[:: -1 if reader == "GATHER" else 1], m.g.tensor([4, 64]))
    model = m.finish("FULLY_CONNECTED", [rows, head, None], [4, 256])
    out, _, _ = quantize(quantfold, tmp_path, model, "--scheme", scheme)
    assert (
        sum(entry.data is not None and len(entry.data) >= values.size // 2 for entry in builder.read(out).buffers) == 1
    )
    ids = np.array([0, 7, 100, 255], np.int32)
    assert litert.sqnr(litert.run(model, ids)[0], litert.run(out, ids)[0]) > FLOORS[scheme]


def test_weights_far_from_one_keep_their_precision(quantfold, tmp_path):
    for size in [1e-12, 1e12]:
        m = Graph()
        weights = m.g.constant(m.rng.normal(0, size, (32, 32)), np.float32)
        model = m.finish("FULLY_CONNECTED", [m.g.input([1, 32]), weights, None], [1, 32])
        x = inputs_for(model)
        out, _, _ = quantize(quantfold, tmp_path, model)
        assert litert.sqnr(litert.run(model, x)[0], litert.run(out, x)[0]) > 35
        out, summary, _ = quantize(quantfold, tmp_path, model, "--scheme", "float16")
        assert "for float16" in summary["decisions"][0]["reason"]
        assert out.read_bytes() == model.bytes()
