"""Each accuracy method wins what it should in LiteRT, and changes nothing that it should not."""

import json

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime as micro

from e2e.passes.accuracy.uneven_models import (
    CHANNELS,
    PLAIN,
    Calibrated,
    Net,
    long_tailed,
    names,
    normalized,
    outliers,
    outputs_of,
    residual,
    separable,
)
from support import builder


@pytest.fixture
def calibrated(quantfold, tmp_path):
    return lambda net, **keywords: Calibrated(quantfold, tmp_path, net, **keywords)


def recipe(folder, default, *rules):
    path = folder / "recipe.json"
    path.write_text(json.dumps({"format": "quantfold-recipe", "version": 1, "default": default, "rules": rules}))
    return "--recipe", path


@pytest.mark.parametrize("method", ["least-squares", "percentile"])
def test_a_rare_value_does_not_set_the_range(calibrated, method):
    def draw(rng, size):
        values = rng.uniform(-1, 1, size)
        if size[0] > 64:  # Only among the calibration samples.
            values.flat[0] = 6
        return values

    net = Net([1, 64, 64], draw)
    square = net.op("MUL", [net.input, net.input], "square")
    model = calibrated(net.finish(net.op("TANH", [net.op("ABS", [square], "size")], "y")), count=2000)
    flags = "--strict", "--range", "x=-1:1"
    chosen, plain = (model.quantize("--range-method", name, *flags) for name in (method, "min-max"))
    assert model.sqnr(chosen) > model.sqnr(plain) + 3


LAYERS = {
    "dense": lambda net: net.dense(net.input, "y"),
    "dense without a bias": lambda net: net.dense(net.input, "y", bias=False),
    "strided": lambda net: net.conv(net.input, "y", stride=2),
    "dilated and grouped": lambda net: net.conv(net.input, "y", dilation=2, groups=2),
    "depthwise": lambda net: net.depthwise(net.input, "y", multiplier=2),
    "transposed": lambda net: net.transposed(net.input, "y"),
}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("flags", [(), ("--per-tensor",)], ids=["per channel", "per tensor"])
def test_bias_correction_removes_the_mean_error(calibrated, layer, flags):
    means = np.linspace(-3, 5, 16)
    net = Net([1, 4, 5, 16], lambda rng, size: means + 0.1 * rng.standard_normal(size))
    model = calibrated(net.finish(LAYERS[layer](net)))

    def mean_error(*more):
        # With 16 bits, the weights' error stands alone.
        actual = outputs_of(model.quantize(*flags, *more, scheme="int16x8"), model.calibration, "reference")
        return np.linalg.norm(np.mean(actual - outputs_of(model.model, model.calibration), axis=(0, 1, 2, 3)))

    assert mean_error() < mean_error("--without", "correct-bias") / 20


def test_a_layer_that_stays_float_has_its_bias_corrected_too(calibrated):
    net = Net([1, 4, 16], lambda rng, size: np.linspace(-3, 5, 16) + 0.3 * rng.standard_normal(size))
    model = calibrated(net.finish(net.dense(net.dense(net.input, "hidden", 64), "y", rows=[1000] * 4 + [1] * 4)))
    flags = "--skip", "^hidden$"
    assert "QUANTIZE" not in builder.op_names(builder.read(model.quantize(*flags)))
    assert model.gain("correct-bias", *flags) > 10


def pooled():
    net = Net([1, 8, 8, CHANNELS])
    window = {"strideH": 8, "strideW": 8, "filterHeight": 8, "filterWidth": 8, "padding": builder.VALID}
    return net.finish(net.op("AVERAGE_POOL_2D", [net.conv(net.input, "features")], "y", [1, 1, 1, CHANNELS], **window))


def test_a_global_pool_gets_a_scale_of_its_own(calibrated):
    model = calibrated(pooled(), count=1000)
    assert model.gain("pool-to-mean", "--strict") > 5
    assert "MEAN" in builder.op_names(builder.read(model.quantize(scheme="int16x8")))


def test_the_mean_runs_in_litert_micro(calibrated):
    model = calibrated(pooled())
    quantized = model.quantize("--strict")
    board = micro.Interpreter.from_bytes(quantized)
    board.set_input(model.evaluation[0], 0)
    board.invoke()
    expected = outputs_of(quantized, model.evaluation[:1], "reference")[0]
    np.testing.assert_allclose(board.get_output(0), expected, atol=0.01)


def test_rules_still_see_the_pool(calibrated):
    model = calibrated(pooled())
    assert "AVERAGE_POOL_2D" in builder.op_names(builder.read(model.quantize("--skip-op", "AVERAGE_POOL_2D")))
    assert model.quantize("--skip-op", "MEAN") == model.quantize()


@pytest.mark.parametrize(
    ("net", "flags"),
    [
        (separable, ()),
        (lambda: separable(multiplier=2), ()),
        (lambda: separable(builder.RELU6, size=8), ()),
        (separable, ("--per-tensor",)),
        (residual, ("--per-tensor",)),
    ],
    ids=["depthwise", "multiplier", "relu6", "per tensor", "residual"],
)
def test_equalization_keeps_the_function_and_wins(calibrated, quantfold_opt, net, flags):
    model = calibrated(net())
    rewritten = model.rewritten(quantfold_opt, "qf-equalize", "per-tensor" if flags else "")
    assert any(name.endswith("/scaled") for name in names(rewritten))
    expected = outputs_of(model.model, model.calibration)
    np.testing.assert_allclose(outputs_of(rewritten, model.calibration), expected, atol=1e-4)
    assert model.gain("equalize", *flags) > 5


@pytest.mark.parametrize("source", ["norm", "gate"])
def test_smoothing_keeps_the_function_and_wins(calibrated, quantfold_opt, source):
    model = calibrated(outliers(source))
    rewritten = model.rewritten(quantfold_opt, "qf-smooth")
    assert "hidden/scaled" in names(rewritten)
    assert builder.op_names(builder.read(rewritten)) == builder.op_names(builder.read(model.model))
    assert model.sqnr(rewritten) > 110
    assert model.gain("smooth", "--strict") > 10


@pytest.mark.parametrize("form", ["offset", "centred", "root"])
def test_a_layer_norm_is_float_as_a_whole_and_is_smoothed(calibrated, form):
    result = calibrated(normalized(form)).quantize()
    ops = builder.op_names(builder.read(result))
    assert ops[:3] == ["QUANTIZE", "FULLY_CONNECTED", "DEQUANTIZE"]
    assert (ops.count("QUANTIZE"), ops.count("DEQUANTIZE")) == (2, 2)
    assert "normal/scaled" in names(result)


def test_strict_rewrites_a_root_whose_variance_would_round_to_zero(calibrated):
    model = calibrated(normalized("root"))
    assert model.sqnr(model.quantize("--strict")) > model.sqnr(model.quantize()) - 3


@pytest.mark.parametrize("layer", ["z", "up"])
def test_a_skipped_layer_does_not_cost_the_others_their_smoothing(calibrated, layer):
    assert calibrated(outliers("gate")).gain("smooth", "--skip", f"^{layer}$") > 10


def test_outliers_that_smoothing_cannot_cure_leave_their_layer_float(calibrated):
    model = calibrated(long_tailed(50, power=3))
    assert model.gain("smooth") >= 0 and "hidden/scaled" not in names(model.quantize())


def test_compare_blames_the_rounding_of_a_smoothed_input(calibrated, quantfold, tmp_path):
    model = calibrated(long_tailed(8, power=2))
    assert "hidden/scaled" in names(model.quantize())
    done = quantfold("compare", model.model, tmp_path / "out.tflite", tmp_path / "samples.npz")
    assert " 1. tfl.quantize 'hidden/scaled'" in done.stdout


def test_tune_keeps_a_layer_that_is_better_in_int8(calibrated, quantfold, tmp_path):
    model = calibrated(outliers("gelu"))
    budget = model.sqnr(model.quantize(scheme="weight-int8")) + 4
    flags = ("--scheme", "int8", "--calibration", tmp_path / "samples.npz", "--no-int16", "--min-sqnr", budget)
    done = quantfold("tune", model.model, "-o", tmp_path / "tuned", *flags, "--json")
    assert {layer["name"] for layer in json.loads(done.stdout)["raised"]} - {"hidden"} == {"up"}
    assert model.sqnr((tmp_path / "tuned").read_bytes()) > budget - 1


@pytest.mark.parametrize(("flags", "count"), [((), 1), (("--strict",), 0)])
def test_an_op_that_outliers_keep_float_gets_a_multiplication(calibrated, flags, count):
    result = calibrated(outliers("gelu")).quantize(*flags)
    assert builder.op_names(builder.read(result)).count("MUL") == count


@pytest.mark.parametrize(("scheme", "width"), [("weight-int8", "FLOAT32"), ("int16x8", "INT16")])
def test_smoothing_multiplies_once_at_the_wider_width(calibrated, tmp_path, scheme, width):
    model = calibrated(outliers("gelu"))
    flags = recipe(tmp_path, {"scheme": "int8"}, {"name": "^(up|hidden)$", "scheme": scheme})
    table = builder.read(model.quantize(*flags))
    assert builder.op_names(table).count("MUL") == 1
    assert builder.type_name(builder.tensor_named(table, "hidden/scaled")) == width
    # Otherwise the unsmoothed layers would stay float, or get int16.
    assert model.gain("smooth", *flags, "--strict", "--without", "int16") > 10


def test_rules_still_pick_renamed_ops(calibrated, tmp_path):
    model = calibrated(separable())
    by_name = model.quantize(*recipe(tmp_path, {"scheme": "float16"}, {"name": "^(expand|y)$", "scheme": "int8"}))
    assert "expand/scaled" in names(by_name)
    assert by_name == model.quantize()


@pytest.mark.parametrize("flags", [("--skip", "^y$"), ("--skip", "^expand$"), ("--range", "expand=0:3")])
def test_skipped_ops_and_hand_ranges_are_not_rescaled(calibrated, flags):
    assert not any("scaled" in name for name in names(calibrated(separable()).quantize(*flags)))


@pytest.mark.parametrize("net", [separable, lambda: outliers("gate"), pooled], ids=["separable", "gate", "pooled"])
def test_bytes_do_not_depend_on_order_or_threads(calibrated, tmp_path, net):
    model = calibrated(net())
    np.savez(tmp_path / "reversed.npz", x=model.calibration[::-1])
    ordered = model.quantize("--threads", "1")
    assert ordered != model.quantize(*PLAIN)
    assert ordered == model.quantize("--calibration", tmp_path / "reversed.npz", "--threads", "3")


def test_an_unknown_method_is_wrong_usage(quantfold, root, tmp_path):
    example = root / "examples" / "waveforms"
    arguments = example / "model.tflite", "-o", tmp_path / "out.tflite", "--calibration", example / "calibration.npz"
    done = quantfold("quantize", *arguments, "--scheme", "int8", "--without", "magic", status=2)
    assert "'magic' is not a method" in done.stderr
