"""Balancing and compensation, judged in LiteRT on one layer of each kind, whose inputs are smooth pictures."""

import numpy as np
import pytest

from support import builder, litert

SIDE, DEPTH = 12, 20
VALID = 1


def pictures(seed, count):
    """Positive, with neighbouring pixels and channels alike."""
    rng = np.random.default_rng(seed)
    coarse = rng.standard_normal((count, 1, SIDE // 4, SIDE // 4, 5)).repeat(4, 2).repeat(4, 3)
    mixed = coarse @ np.random.default_rng(0).standard_normal((5, DEPTH)) / 4
    return np.float32(2 + mixed + 0.05 * rng.standard_normal(mixed.shape))


# The op, its weights' shape, its result's side and depth, and its options.
LAYERS = {
    "convolution": ("CONV_2D", (8, 3, 3, DEPTH), 6, 8, {"strideH": 2, "strideW": 2}),
    "dilated": ("CONV_2D", (8, 3, 3, DEPTH), 8, 8, {"dilationHFactor": 2, "dilationWFactor": 2, "padding": VALID}),
    "grouped": ("CONV_2D", (8, 3, 3, DEPTH // 4), SIDE, 8, {}),
    "depthwise": ("DEPTHWISE_CONV_2D", (1, 3, 3, 2 * DEPTH), 10, 2 * DEPTH, {"depthMultiplier": 2, "padding": VALID}),
    "transposed": ("TRANSPOSE_CONV", (8, 3, 3, DEPTH), 2 * SIDE, 8, {"strideH": 2, "strideW": 2}),
}


def layer(kind, *, zeros=0.0):
    name, shape, side, depth, options = LAYERS[kind]
    model, rng = builder.Model(), np.random.default_rng(1)
    g, result = model.main, [1, side, side, depth]
    x = g.input([1, SIDE, SIDE, DEPTH], name="x")
    values = np.float32(rng.standard_normal(shape) * (rng.random(shape) >= zeros))
    weights, bias = g.constant(values, name="weights"), g.constant(np.zeros(depth, "f"))
    operands = [g.constant(result, np.int32), weights, x, bias] if kind == "transposed" else [x, weights, bias]
    g.output(g.op(name, operands, g.tensor(result), **({"strideH": 1, "strideW": 1} | options)))
    return model, values


@pytest.fixture
def quantize(quantfold, tmp_path):
    def run(model, scheme, *flags, samples=None):
        if samples is not None:
            np.save(tmp_path / "x.npy", samples)
            flags += ("--calibration", tmp_path / "x.npy")
        source, result = model.save(tmp_path / "float.tflite"), tmp_path / "out.tflite"
        run.done = quantfold("quantize", source, "-o", result, "--scheme", scheme, "--min-elements", 0, *flags)
        return result.read_bytes()

    return run


def outputs(model):
    return np.array([litert.run(model, x)[0] for x in pictures(99, 6)])


@pytest.mark.parametrize(
    ("kind", "scheme"), [*((kind, "weight-int8") for kind in LAYERS), ("convolution", "weight-int4")]
)
def test_balancing_beats_the_nearest_and_compensation_beats_both(quantize, kind, scheme):
    model, _ = layer(kind)
    nearest, balanced, compensated = (
        litert.sqnr(outputs(model), outputs(result))
        for result in (
            quantize(model, scheme, "--without", "balance"),
            quantize(model, scheme),
            quantize(model, scheme, "--threads", 1, samples=pictures(1, 24)),
        )
    )
    assert nearest + 4 < balanced < compensated - 1.5


def test_the_bias_takes_the_mean_error(quantize):
    model, _ = layer("depthwise")
    errors = outputs(quantize(model, "weight-int8", samples=pictures(1, 24))) - outputs(model)
    assert np.square(errors.mean((0, 1, 2, 3))).mean() < 0.05 * np.square(errors).mean()


def test_compensation_can_be_left_out_and_depends_on_no_order(quantize):
    model, samples = layer("convolution")[0], pictures(1, 30)
    assert quantize(model, "dynamic-int8", "--without", "compensate", samples=samples) == quantize(
        model, "dynamic-int8"
    )
    forward = quantize(model, "dynamic-int8", "--threads", 1, samples=samples)
    assert forward == quantize(model, "dynamic-int8", "--threads", 3, samples=samples[::-1])
    assert forward != quantize(model, "dynamic-int8")


@pytest.mark.parametrize("count", [0, 4])
def test_pruned_weights_stay_zero(quantize, count):
    model, values = layer("convolution", zeros=0.7)
    table = builder.read(quantize(model, "weight-int8", samples=pictures(1, count) if count else None))
    assert not builder.constant_data(table, builder.tensor_named(table, "weights"))[values == 0].any()


def test_int4_weights_of_integer_layers_are_compensated(quantize):
    model, samples = layer("convolution")[0], pictures(1, 24)
    plain, compensated = (
        litert.sqnr(outputs(model), outputs(quantize(model, "int8x4", *flags, samples=samples)))
        for flags in (("--without", "compensate"), ())
    )
    assert 22 < plain < compensated - 3


def test_the_summary_says_that_weight_int4_is_slow(quantize):
    for scheme, is_slow in (("weight-int4", True), ("weight-int8", False)):
        quantize(layer("convolution")[0], scheme)
        assert ("slower than float" in quantize.done.stdout) == is_slow


@pytest.mark.parametrize("last", [1, np.inf, np.nan])
def test_scales_found_by_export_equal_those_found_before(quantfold, quantfold_opt, tmp_path, last):
    """The command reads large weights once. The driver reads them twice, and so meets a NaN before it writes."""
    model, rng = builder.Model(), np.random.default_rng(2)
    g, first, second = model.main, *np.float32(rng.standard_normal((2, 130, 130)))
    first[3], second[-1, -1] = 0, last
    x, tied = g.input([1, 130], name="x"), model.buffer(first)
    for weights in (g.constant(first, buffer=tied), g.constant(first, buffer=tied), g.constant(second)):
        x = g.op("FULLY_CONNECTED", [g.op("RELU", [x], g.tensor([1, 130])), weights, None], g.tensor([1, 130]))
    g.output(x)
    source, direct, stepwise = model.save(tmp_path / "float.tflite"), tmp_path / "a.tflite", tmp_path / "b.tflite"
    done = quantfold("quantize", source, "-o", direct)
    quantfold("import", source, "-o", tmp_path / "float.mlir")
    quantfold_opt(tmp_path / "float.mlir", "-qf-quantize-model", "-o", tmp_path / "int8.mlir")
    quantfold("export", tmp_path / "int8.mlir", "-o", stepwise)
    assert direct.read_bytes() == stepwise.read_bytes()
    assert done.stderr.count("not finite") == (last != 1)
    assert f"weights  {3 if last == 1 else 2} quantized" in done.stdout
