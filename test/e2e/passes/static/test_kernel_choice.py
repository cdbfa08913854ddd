"""Integer kernels that are slow or wrong: `quantize` keeps away from them, and `inspect` knows the wrong ones."""

import re
from pathlib import Path

import numpy as np
import pytest

from e2e.passes.static.one_op_models import MODELS, STRIDES, Sampled
from e2e.passes.static.quantizing import Quantized
from support import builder, litert

ROOT = Path(__file__).resolve().parents[4]
TARGET = (ROOT / "lib" / "targets" / "litert.c").read_text()
SLOW = set(re.findall(r'SLOW\("tfl\.(\w+)"', TARGET))


@pytest.fixture
def quantize(quantfold, tmp_path):
    return lambda model, *flags, **keywords: Quantized(quantfold, tmp_path, model, *flags, **keywords)


def apply(m, name, shape, *inputs, dtype=np.float32, **fields):
    return m.graph.op(name, list(inputs), m.graph.tensor(shape, dtype), **fields)


def scaled(m, x, shape, factor=1.0):
    return apply(m, "CONV_2D", shape, x, m.floats([[[[factor]]]]), m.floats([0]), **STRIDES)


def test_the_slow_ops_are_those_of_the_measured_table():
    table = re.search(r"<!-- bench: kernels -->(.*?)<!-- end", (ROOT / "docs" / "benchmarks.md").read_text(), re.S)[1]
    rows = {
        band: {name.lower() for name in re.findall(r"[A-Z][A-Z_0-9]+", names)}
        for band, names in re.findall(r"^\| (.*?) \| (.*) \|$", table, re.M)
    }
    assert rows["over 10"] | rows["1.5 to 10"] == SLOW
    with_weights = {"conv_2d", "depthwise_conv_2d", "transpose_conv", "embedding_lookup", "svdf"}
    unmeasured = set(MODELS) - set().union(*rows.values()) - with_weights
    assert {name for name in unmeasured if "lstm" not in name} == {"reverse_sequence"}  # It has no int8 kernel.


def slow_ops():
    m, row = Sampled(), [8, 8]

    def dense(x):
        return apply(m, "FULLY_CONNECTED", row, x, m.weights(8, 8), None)

    x = dense(apply(m, "HARD_SWISH", row, dense(apply(m, "PRELU", row, dense(m.real(row)), m.weights(8)))))
    scores = apply(m, "SOFTMAX", row, apply(m, "BATCH_MATMUL", row, x, dense(x), adjY=True), beta=1.0)
    m.graph.output(apply(m, "BATCH_MATMUL", row, dense(scores), m.weights(8, 8)))
    return m


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ([], "FLOAT32"),
        (["--input-type", "uint8"], "FLOAT32"),
        (["--strict"], "INT8"),
        (["--io-type", "int8"], "INT8"),
        (["--target", "micro"], "INT8"),
    ],
)
def test_slow_kernels_are_for_boards_only(quantize, flags, kind):
    result = quantize(slow_ops(), *flags)
    ops = [op for op in result.ops() if not re.match("(DE)?QUANTIZE|MUL|FULLY_CONNECTED:INT8", op)]
    assert ops == [f"{name}:{kind}" for name in ["PRELU", "HARD_SWISH", "BATCH_MATMUL", "SOFTMAX"]] + [
        "BATCH_MATMUL:INT8"
    ]
    assert ("slower than the float one" in result.done.stdout) == (kind == "FLOAT32")


@pytest.mark.parametrize(
    ("flags", "compared"), [(["--io-type", "int8"], "FLOAT32"), (["--strict"], "INT16"), ([], "FLOAT32")]
)
def test_pixels_are_compared_rightly(quantize, flags, compared):
    m, shape = Sampled(), [1, 8, 8, 1]
    m.op("LESS", [scaled(m, m.real(shape, 0, 255), shape, 3), m.floats(400)], shape, dtypes=[np.bool_])
    result = quantize(m, *flags)
    assert result.worst_sqnr() > 15
    graph = result.table.subgraphs[0]
    assert builder.type_name(graph.tensors[graph.operators[-1].inputs[0]]) == compared


def long_sum(name):
    m, shape = Sampled(), [1, 400, 400, 1]
    m.SAMPLES = 2
    x = scaled(m, m.real(shape, 0.98, 1), shape)
    if name == "AVERAGE_POOL_2D":
        pool = {"padding": builder.VALID, "strideW": 1, "strideH": 1, "filterWidth": 400, "filterHeight": 400}
        m.op(name, [x], [1, 1, 1, 1], **pool)
    else:
        m.op(name, [x, m.ints([1, -2])], [1, 1])
    return m


@pytest.mark.parametrize("name", ["MEAN", "SUM", "AVERAGE_POOL_2D"])
def test_a_long_sum_does_not_overflow_in_int16(quantize, name):
    flags = ["--without", "pool-to-mean"]
    result = quantize(long_sum(name), *flags, scheme="int16x8")
    assert f"{name}:FLOAT32" in result.ops()
    assert result.worst_sqnr() > 50
    strict = quantize(long_sum(name), *flags, "--strict", scheme="int16x8")
    assert f"{name}:INT8" in strict.ops()
    assert "overflow" in strict.done.stderr
    assert min(strict.sqnrs("optimized")) > 40


def resize(columns, factor):
    m, shape = Sampled(), [1, 2, columns, 1]
    size = [2, columns * factor]
    m.op("RESIZE_BILINEAR", [scaled(m, m.real(shape), shape), m.ints(size)], [1, *size, 1], halfPixelCenters=True)
    return m


@pytest.mark.parametrize(("factor", "kind"), [(4, "INT8"), (7, "FLOAT32")])
def test_a_resize_does_not_drift(quantize, factor, kind):
    result = quantize(resize(200, factor))
    assert f"RESIZE_BILINEAR:{kind}" in result.ops()
    assert result.worst_sqnr() > 40


def test_strict_refuses_a_far_drift_and_warns_of_a_slight_one(quantize):
    assert "drift" in quantize(resize(200, 7), "--strict", status=1).done.stderr
    assert "drift" in quantize(resize(30, 3), "--strict").done.stderr


def test_svdf_without_relu_stays_float(quantize):
    m = Sampled()
    m.op(
        "SVDF",
        [m.real([2, 6]), m.weights(16, 6), m.weights(16, 4), m.weights(8), m.graph.variable([2, 64])],
        [2, 8],
        rank=2,
    )
    result = quantize(m)
    assert "SVDF:FLOAT32" in result.ops()
    assert result.worst_sqnr() > 35


def test_inspect_finds_these_faults_in_another_tools_model(quantfold, tmp_path):
    model = builder.Model()
    g = model.main
    wide, fine = {"dtype": np.int8, "quant": (2.0, 0)}, {"dtype": np.int16, "quant": (0.01, 0)}
    g.output(g.op("GREATER", [g.input([256], **wide), g.input([256], **wide)], g.tensor([256], np.bool_)))
    g.output(g.op("MEAN", [g.input([1, 70000], **fine), g.constant([1], np.int32)], g.tensor([1], **fine)))
    size = g.constant([1, 900], np.int32)
    g.output(g.op("RESIZE_BILINEAR", [g.input([1, 1, 300, 1], **wide), size], g.tensor([1, 1, 900, 1], **wide)))
    left, right, _, _ = feed = litert.random_inputs(model)
    feed[2][:] = 32000
    greater, mean, _ = litert.run(model, feed, "reference")
    assert not np.array_equal(greater, left > right)
    assert mean[0] != 32000
    report = quantfold("inspect", model.save(tmp_path / "faulty.tflite")).stdout
    for fault in ["compares wrongly", "overflow its 32 bits", "columns drift"]:
        assert fault in report
