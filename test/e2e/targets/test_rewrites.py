"""What a target lacks or gets wrong is written in an equal form, which then runs there."""

import numpy as np
import pytest

from e2e.passes.static.one_op_models import Sampled
from e2e.targets.op_models import Together
from support import builder, runtimes

FOR_MICRO = [
    "concatenation many",
    "gather int64",
    "gelu approximate",
    "pad int64",
    "pow inverse-root",
    "pow square",
    "relu_0_to_1",
    "relu_n1_to_1",
    "select",
    "select rows",
    "space_to_batch_nd padded",
    "tile",
    "tile many",
]
FOR_GPU = [
    "add_n three",
    "batch_matmul adjoint",
    "batch_matmul adjoint-left",
    "expand_dims",
    "gather int64",
    "gather matrix",
    "pad int64",
    "relu_0_to_1",
    "softmax beta",
    "squeeze",
    "strided_slice shrinks",
    "strided_slice last",
    "transpose_conv odd-input",
    "transpose_conv odd-result",
    "transpose_conv triple",
]
FOR_INTEGERS = ["add_n three", "neg", "square"]
FOR_NPU = ["conv_2d far", "mean batch", "mean depth", "pad before-far", "gelu", *FOR_INTEGERS]


def rewritten(summary):
    return {d["tensor"].split(":")[0] for d in summary["decisions"] if d["kind"] == "op_rewritten"}


@pytest.mark.parametrize(("target", "names"), [("micro", [*FOR_MICRO, "pow root"]), ("gpu", FOR_GPU)])
def test_the_float_results_are_equal(job, target, names):
    batch = job(Together(names))
    summary = batch.summary(target, "weight-int8", "--skip", ".", "--without", "clean-up")
    assert rewritten(summary) == set(names)
    assert min(batch.sqnrs(target).values()) > 100


@pytest.mark.parametrize(
    ("target", "names"), [("micro", [*FOR_MICRO, *FOR_INTEGERS, "fully_connected five-axes"]), ("gpu", FOR_GPU)]
)
def test_new_tensors_get_ranges(job, target, names):
    batch = job(Together(names))
    batch.quantize(target, "int8", "--strict")
    assert {name: sqnr for name, sqnr in batch.sqnrs(target).items() if sqnr < 28} == {}


@pytest.mark.parametrize(("scheme", "ports", "names"), [("int8", "int8", FOR_NPU), ("int16x8", "int16", ["prelu"])])
def test_forms_that_the_npu_takes(job, scheme, ports, names):
    batch = job(Together(names))
    summary = batch.summary("ethos-u", scheme, "--strict", "--io-type", ports)
    assert [d for d in summary["decisions"] if d["kind"] == "op_on_cpu"] == []
    assert runtimes.ops_off_the_npu(batch.output) == []
    assert min(batch.sqnrs("micro").values()) > {"int8": 28, "int16x8": 45}[scheme]


def layer(spread, bias=True):
    """A fully connected op whose channels differ in size. Each has the same size again at the output."""
    m = Sampled()
    sizes = np.geomspace(1, spread, 16)
    weights = m.floats(m.rng.uniform(-1, 1, [16, 64]) * sizes[:, None])
    operands = [m.real([1, 3, 64]), weights, m.floats(sizes) if bias else None]
    sums = m.graph.op("FULLY_CONNECTED", operands, m.graph.tensor([1, 3, 16]), keepNumDims=True)
    m.op("DIV", [sums, m.floats(sizes)], [1, 3, 16])
    return m


@pytest.mark.parametrize(
    ("scheme", "spread", "bias", "ops"),
    [
        ("weight-int8", 1, True, {"DEQUANTIZE", "FULLY_CONNECTED"}),
        ("weight-int8", 30, True, {"DEQUANTIZE", "MUL", "FULLY_CONNECTED"}),
        ("int16x8", 1, True, {"QUANTIZE", "FULLY_CONNECTED", "DEQUANTIZE"}),
        ("int16x8", 30, True, {"QUANTIZE", "RESHAPE", "CONV_2D", "DEQUANTIZE"}),
        ("int16x8", 30, False, {"QUANTIZE", "RESHAPE", "CONV_2D", "DEQUANTIZE"}),
        ("int8x4", 4, True, {"QUANTIZE", "RESHAPE", "CONV_2D", "DEQUANTIZE"}),
    ],
)
def test_uneven_channels_keep_their_scales_on_micro(job, scheme, spread, bias, ops):
    one = job(layer(spread, bias))
    one.quantize("micro", scheme, "--without", "all")
    assert set(one.ops()) == ops | {"DIV" if scheme == "weight-int8" else "MUL"}
    assert one.worst_sqnr("micro") > (20 if scheme == "int8x4" else 43)


@pytest.mark.parametrize(("channels", "form"), [(4, "AVERAGE_POOL_2D"), (128, "MEAN")])
def test_the_npu_keeps_a_pool_that_is_much_of_the_work(job, channels, form):
    m = Sampled()
    operands = [m.real([1, 6, 6, channels]), m.weights(8, 3, 3, channels), m.weights(8)]
    image = m.graph.op("CONV_2D", operands, m.graph.tensor([1, 6, 6, 8]), strideW=1, strideH=1)
    m.op(
        "AVERAGE_POOL_2D",
        [image],
        [1, 1, 1, 8],
        padding=builder.VALID,
        strideW=6,
        strideH=6,
        filterWidth=6,
        filterHeight=6,
    )
    one = job(m)
    one.quantize("ethos-u", "int8", "--io-type", "int8")
    assert one.ops() == ["CONV_2D", form]


@pytest.mark.parametrize(("order", "runs"), [([0, 1, 2, 3], True), ([0, 2, 1, 3], False)])
def test_a_mask_that_is_gathered_whole_runs_on_micro(job, order, runs):
    m = Sampled()
    indices = m.ints([[[[0, column] for column in order]]])
    mask = m.graph.op("GATHER_ND", [m.flags([1, 4]), indices], m.graph.tensor([1, 1, 4], np.bool_))
    m.op("SELECT_V2", [mask, m.real([1, 3, 4]), m.floats(0)], [1, 3, 4])
    one = job(m)
    done = one.quantize("micro", "int16x8", "--strict", status=0 if runs else 1)
    assert one.worst_sqnr("micro") > 60 if runs else "tfl.gather_nd" in done.stderr


@pytest.mark.parametrize(("target", "scheme"), [(None, "int8"), ("micro", "int8"), ("micro", "int16x8")])
def test_a_strict_division_by_constants_is_a_product(job, target, scheme):
    m = Sampled()
    m.op("DIV", [m.real([3, 4]), m.floats([0.5, -1, 2, 1.5])], [3, 4])
    one = job(m)
    one.quantize(target, scheme, "--strict")
    assert one.ops() == ["QUANTIZE", "MUL", "DEQUANTIZE"]
    assert one.worst_sqnr(target or "cpu") > 35


@pytest.mark.parametrize("target", ["micro", "ethos-u", "gpu"])
def test_a_fake_quantization_counts_only_if_it_stays(job, target):
    m = Sampled()
    clipped = m.graph.op("FAKE_QUANT", [m.real([3, 8])], m.graph.tensor([3, 8]), min=-2.0, max=2.0, numBits=8)
    m.op("FULLY_CONNECTED", [clipped, m.weights(5, 8), m.weights(5)], [3, 5])
    one = job(m)
    assert "fake_quant" not in one.quantize(target, "int8").stderr
    assert one.worst_sqnr("gpu" if target == "gpu" else "micro") > 35
    kept = one.quantize(target, "int8", "--without", "clean-up", status=0 if target == "gpu" else 1)
    assert "tfl.fake_quant" in kept.stdout + kept.stderr
