"""Values that one scale cannot hold, each on a model of its kind."""

import numpy as np
import pytest

from e2e.passes.static.one_op_models import STRIDES, Sampled
from e2e.passes.static.quantizing import Quantized
from support import builder


@pytest.fixture
def quantize(quantfold, tmp_path):
    return lambda model, *flags, **keywords: Quantized(quantfold, tmp_path, model, *flags, **keywords)


def apply(m, name, shape, *inputs, **fields):
    return m.graph.op(name, list(inputs), m.graph.tensor(shape), **fields)


def dense(m, x, weights, rows=1, bias=None, **fields):
    bias = None if bias is None else m.floats(bias)
    return apply(m, "FULLY_CONNECTED", [rows, len(weights)], x, m.floats(weights), bias, **fields)


def normal(m, *shape):
    return m.rng.normal(0, shape[-1] ** -0.5, shape)


def part_sqnr(result, part):
    return min(result.sqnrs(part=part))


def detector():
    """Boxes in pixels and scores, joined along an axis that is not the last."""
    m = Sampled()
    x = m.real([40, 16])
    boxes = dense(m, x, 100 * normal(m, 4, 16), 40)
    scores = apply(m, "LOGISTIC", [40, 3], dense(m, x, normal(m, 3, 16), 40))
    parts = [apply(m, "TRANSPOSE", [size, 40], part, m.ints([1, 0])) for part, size in [(boxes, 4), (scores, 3)]]
    m.op("RESHAPE", [apply(m, "CONCATENATION", [7, 40], *parts, axis=0), m.ints([280])], [280])
    return m


@pytest.mark.parametrize(
    ("flags", "joined"), [([], "FLOAT32"), (["--input-type", "uint8"], "FLOAT32"), (["--strict"], "INT16")]
)
def test_scores_survive_beside_boxes(quantize, flags, joined):
    result = quantize(detector(), *flags)
    assert part_sqnr(result, slice(160, None)) > 32
    assert f"CONCATENATION:{joined}" in result.ops()
    assert result.ops().count("FULLY_CONNECTED:INT8") == 2
    assert not result.done.stderr


def test_an_integer_output_that_loses_scores_is_warned_of(quantize):
    result = quantize(detector(), "--io-type", "int8")
    assert "parts of such different sizes" in result.done.stderr
    assert not [op for op in result.ops() if "FLOAT" in op]


@pytest.mark.parametrize("is_split", [False, True])
def test_one_layer_may_give_parts_of_both_sizes(quantize, is_split):
    m = Sampled()
    hidden = dense(m, m.real([8, 16]), normal(m, 16, 16), 8)
    both = dense(m, hidden, normal(m, 6, 16) * np.array([[300]] * 3 + [[1]] * 3), 8)
    if is_split:
        halves = m.graph.op("SPLIT", [m.ints(1), both], [m.graph.tensor([8, 3]) for _ in range(2)], numSplits=2)
        m.graph.output(*(dense(m, half, normal(m, 6, 3), 8) for half in halves))
    else:
        m.graph.output(both)
    result = quantize(m)
    assert part_sqnr(result, slice(3, None)) > 28
    assert "FULLY_CONNECTED:INT8" in result.ops()


def test_outputs_of_every_size_are_no_reason_for_float(quantize):
    m = Sampled()
    m.graph.output(dense(m, m.real([8, 16]), normal(m, 32, 16) * np.geomspace(1, 100, 32)[:, None], 8))
    assert "FULLY_CONNECTED:INT8" in quantize(m).ops()


def test_a_quiet_time_step_is_no_reason_for_float(quantize):
    m = Sampled()
    steps = m.fed((m.rng.normal(0, 1, [m.SAMPLES, 2, 16]) * [[0.01], [1]]).astype(np.float32))
    gates = dense(m, steps, normal(m, 8, 16), 2)
    rows = [apply(m, "SLICE", [1, 8], gates, m.ints([step, 0]), m.ints([1, 8])) for step in range(2)]
    m.op("ADD", rows, [1, 8])
    assert [op for op in quantize(m).ops() if "FLOAT" in op] == ["DEQUANTIZE:FLOAT32"]


def sensors(form):
    m = Sampled()
    m.SAMPLES = 100
    deviations = np.geomspace(0.02, 2e5 if form == "in a product" else 200, 12)
    means = deviations * m.rng.uniform(-8, 8, 12)
    x = m.fed((m.rng.normal(0, 1, [m.SAMPLES, 1, 12]) * deviations + means).astype(np.float32))
    weights, bias = normal(m, 32, 12), np.zeros(32)
    if form != "all in the layer":
        x = apply(m, "SUB", [1, 12], x, m.floats(means))
    if form == "by constants":
        x = apply(m, "MUL", [1, 12], x, m.floats(1 / deviations))
    else:
        weights = weights / deviations
        bias = -weights @ means if form == "all in the layer" else bias
    if form == "in a product":
        hidden = apply(m, "BATCH_MATMUL", [1, 32], x, m.floats(weights.T.copy()))
    else:
        hidden = dense(m, x, weights, bias=bias, fusedActivationFunction=builder.RELU)
    m.graph.output(dense(m, hidden, normal(m, 4, 32)))
    return m


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
@pytest.mark.parametrize("form", ["by constants", "deviations in the layer", "all in the layer", "in a product"])
def test_raw_features_are_normalized_before_they_are_rounded(quantize, form, scheme):
    result = quantize(sensors(form), scheme=scheme)
    assert result.worst_sqnr() > 30
    assert any(op.startswith("FULLY_CONNECTED:INT") for op in result.ops())


@pytest.mark.parametrize("scheme", ["dynamic-int8", "weight-int8"])
def test_a_layer_that_evens_out_raw_features_is_found_without_samples(quantize, scheme):
    result = quantize(sensors("deviations in the layer"), "--min-elements", "0", scheme=scheme)
    assert result.worst_sqnr() > 38
    assert "features of very different sizes" in result.done.stdout
    even = quantize(sensors("by constants"), "--min-elements", "0", scheme=scheme)
    assert "features of very different sizes" not in even.done.stdout


def test_strict_warns_of_raw_features(quantize):
    assert "features of such different sizes" in quantize(sensors("all in the layer"), "--strict").done.stderr


def log_mel(transform):
    """A tone and faint noise, through a Fourier transform, a filter bank and a logarithm."""
    m = Sampled()
    phases = np.outer(m.rng.integers(2, 30, m.SAMPLES), np.arange(64) * 2 * np.pi / 64)
    x = m.fed((np.sin(phases) + m.rng.normal(0, 0.003, phases.shape)).astype(np.float32)[:, None])
    if transform == "op":
        x = apply(m, "GATHER", [1, 64], x, m.ints(np.arange(64)), axis=1)
        x = apply(m, "RESHAPE", [1, 1, 64], apply(m, "MUL", [1, 64], x, m.floats([0.9] * 64)), m.ints([1, 1, 64]))
        bins = m.graph.op("RFFT2D", [x, m.ints([1, 64])], m.graph.tensor([1, 1, 33], np.complex64))
        power = apply(m, "COMPLEX_ABS", [1, 1, 33], bins)
    else:
        # A Walsh transform, whose weights int8 holds exactly.
        walsh = np.array([[(-1) ** (i & j).bit_count() for i in range(64)] for j in range(33)])
        m.samples["x0"] = (walsh[m.rng.integers(0, 33, m.SAMPLES), None] + m.samples["x0"] / 300).astype(np.float32)
        m.samples["x0"] += m.rng.normal(0, 0.003, m.samples["x0"].shape).astype(np.float32)
        bins = dense(m, x, walsh)
        power = apply(m, "MUL", [1, 33], bins, bins)
    mel = dense(m, power, np.eye(32, 33) + np.eye(32, 33, 1))
    logged = apply(m, "LOG", [1, 32], apply(m, "ADD", [1, 32], mel, m.floats(1e-6)))
    m.graph.output(dense(m, logged, normal(m, 32, 32)))
    return m


@pytest.mark.parametrize("scheme", ["int8", "dynamic-int8"])
@pytest.mark.parametrize("transform", ["op", "layer"])
def test_a_spectrum_is_not_rounded_before_its_logarithm(quantize, transform, scheme):
    result = quantize(log_mel(transform), scheme=scheme)
    assert min(result.sqnrs()) > 33
    # The classifier after it is quantized as usual.
    graph = result.table.subgraphs[0]
    *_, last = (op for op in graph.operators if builder.op_name(result.table, op) == "FULLY_CONNECTED")
    assert builder.type_name(graph.tensors[last.inputs[1]]) == "INT8"


def test_a_logarithm_of_probabilities_leaves_the_layers_hybrid(quantize):
    m = Sampled()
    m.op("LOG", [apply(m, "SOFTMAX", [1, 32], dense(m, m.real([1, 32]), normal(m, 32, 32)), beta=1.0)], [1, 32])
    assert quantize(m, scheme="dynamic-int8").ops()[0] == "FULLY_CONNECTED:FLOAT32"


def softmax_of(classes):
    m = Sampled()
    m.op("SOFTMAX", [dense(m, m.real([1, 8], -1, 1), 2 * normal(m, classes, 8))], [1, classes], beta=1.0)
    return m


@pytest.mark.parametrize(("flags", "kind"), [(["--io-type", "int8"], "FLOAT32"), (["--strict"], "INT16")])
def test_a_long_softmax_keeps_its_sum_on_a_board(quantize, flags, kind):
    result = quantize(softmax_of(3000), *flags)
    assert f"SOFTMAX:{kind}" in result.ops()
    assert min(result.sqnrs()) > 22
    assert "SOFTMAX:INT8" in quantize(softmax_of(10), *flags).ops()


def test_int16_has_room_for_values_beyond_the_samples(quantize):
    m = Sampled()
    m.graph.output(dense(m, dense(m, m.real([1, 16]), normal(m, 16, 16)), normal(m, 4, 16)))
    assert quantize(m, scheme="int16x8").worst_sqnr({"x0": m.samples["x0"] * 1.7}) > 40


IMAGE = [1, 6, 6, 8]


def gated(m, x, *steps):
    gate = x
    for name, constant, fields in steps:
        gate = apply(m, name, IMAGE, gate, *([] if constant is None else [m.floats(constant)]), **fields)
    return apply(m, "MUL", IMAGE, gate, x)


GATES = {
    "swish": lambda m, x: gated(m, x, ("LOGISTIC", None, {})),
    "quick gelu": lambda m, x: gated(m, x, ("MUL", 1.702, {}), ("LOGISTIC", None, {})),
    "hard swish in parts": lambda m, x: gated(
        m, x, ("ADD", 3, {"fusedActivationFunction": builder.RELU6}), ("MUL", 1 / 6, {})
    ),
    "hard swish": lambda m, x: apply(m, "HARD_SWISH", IMAGE, x),
    "gelu": lambda m, x: apply(m, "GELU", IMAGE, x),
}


def test_no_steps_are_spent_where_a_gate_is_closed(quantize):
    m = Sampled()
    x = m.real(IMAGE)
    for gate in GATES.values():
        y = apply(m, "CONV_2D", IMAGE, x, m.weights(8, 1, 1, 8), m.floats([-90] + [0] * 7), **STRIDES)
        m.op("CONV_2D", [gate(m, y), m.weights(8, 1, 1, 8), m.weights(8)], IMAGE, **STRIDES)
    for flags in [[], ["--strict"]]:
        assert quantize(m, *flags).worst_sqnr() > 30
