"""What the commands refuse for a target, where they run their checks, and what they say."""

import json
import sys

import numpy as np
import pytest

from e2e.passes.static.one_op_models import Sampled
from e2e.targets.op_models import Together
from support import builder, runtimes

LAYERS = ["conv_2d", "depthwise_conv_2d", "fully_connected wide", "embedding_lookup wide", "gather table"]


def uneven_layers():
    """Int8 holds these weights exactly, with a scale for each channel."""
    m = Sampled()
    value = m.real([1, 32])
    for _ in range(3):
        steps = np.column_stack([m.rng.integers(-127, 128, [32, 31]), [127] * 32])
        weights = m.floats(steps * np.geomspace(0.1, 2, 32)[:, None] / 400)
        value = m.graph.op("FULLY_CONNECTED", [value, weights, m.weights(32)], m.graph.tensor([1, 32]))
    m.graph.output(value)
    return m


@pytest.mark.parametrize(
    ("target", "scheme", "advice"),
    [
        ("micro", "dynamic-int8", "int8"),
        ("micro", "float16", "int8"),
        ("micro", "weight-int4", "int8"),
        ("ethos-u", "weight-int8", "int8"),
        ("ethos-u", "int8x4", "int8"),
        ("gpu", "int16x8", "dynamic-int8"),
    ],
)
def test_a_scheme_that_cannot_run_is_refused(job, target, scheme, advice):
    one = job(uneven_layers())
    message = one.quantize(target, scheme, status=1).stderr
    assert f"cannot run the scheme {scheme}" in message
    assert f"use --scheme {advice}" in message
    assert not one.output.exists()


def test_an_op_that_is_lacking_is_named_before_any_sample_runs(job):
    one = job(Together(["conv_2d", "topk_v2", "pow", "tile"]))
    message = one.quantize("micro", "int8", "--python", "/no/such/python", status=1).stderr
    assert "LiteRT Micro cannot run this model" in message
    assert "tfl.topk_v2 'topk_v2:1'" in message
    assert "tfl.pow" in message
    assert "tfl.tile" not in message
    assert not one.output.exists()


def test_ops_left_to_the_cpu_are_named_first_and_in_the_summary(job):
    one = job(Together(["conv_2d", "log_softmax"]))
    early = one.quantize("gpu", "int8", "--python", "/no/such/python", status=1).stderr
    assert "will run on the CPU, not on the GPU: tfl.log_softmax" in early
    summary = one.quantize("gpu", "int8", gpu=True).stdout
    assert "tfl.log_softmax 'log_softmax:1'" in summary.split("Ops that will run on the CPU")[1]
    assert "in part on the GPU" in summary


@pytest.mark.parametrize(
    ("scheme", "flags", "floor"),
    [
        ("weight-int8", ["--per-tensor"], 38),
        ("float16", [], 60),
        ("dynamic-int4", [], 18),
        ("dynamic-int4", ["--block-size", 0], 18),
        ("weight-int4", [], 18),
        ("int8x4", [], 18),
        ("int8", ["--skip-op", "CONV_2D"], 30),
    ],
)
def test_each_scheme_runs_whole_on_the_gpu(job, scheme, flags, floor):
    one = job(Together(LAYERS))
    assert one.summary("gpu", scheme, *flags)["weights_quantized"] >= 3
    assert one.worst_sqnr("gpu") > floor


@pytest.mark.parametrize(
    ("target", "name", "flags", "rule"),
    [
        ("gpu", "depthwise_conv_2d", ["weight-int8"], "behind a dequantize"),
        ("gpu", "fully_connected", ["weight-int8", "--per-tensor"], "behind a dequantize"),
        ("gpu", "embedding_lookup", ["dynamic-int8", "--per-tensor"], "a scale for each row"),
        ("gpu", "fully_connected wide", ["dynamic-int4"], "in blocks"),
        ("gpu", "conv_2d", ["int8x4"], "int4 beside int8"),
        ("gpu", "svdf", ["dynamic-int8"], "fused LSTM"),
        ("gpu", "gather table", ["float16"], "a dequantized table"),
        ("micro", "fully_connected", ["dynamic-int8"], "beside float activations"),
        ("micro", "fully_connected", ["weight-int8"], "first of the scales"),
        ("micro", "fully_connected", ["weight-int4"], "lacks this op for its type"),
        ("micro", "fully_connected", ["int8x4"], "one scale only"),
        ("micro", "fully_connected", ["int8", "--io-type", "uint8"], None),
        ("micro", "relu6", ["int8", "--strict", "--range", "x0=-9:9"], "one scale and zero point"),
    ],
)
def test_inspect_agrees_with_the_runtime(job, target, name, flags, rule):
    one = job(Together([name]))
    summary = one.quantize(None, *flags).stdout
    text = one.run("inspect", one.output, "--target", target).stdout
    try:
        is_right = one.worst_sqnr(target) > 30
    except runtimes.Refused:
        is_right = False
    assert is_right == (rule is None)
    assert ("This model will run on" if is_right else "This model will fail, or give wrong numbers") in text
    assert is_right or rule in text
    hints = [line for line in summary.splitlines() if "--target" in line]
    assert [{"micro": "Micro", "gpu": "GPU"}[target] in line for line in hints] == ([] if is_right else [True])


@pytest.mark.parametrize(("scheme", "names"), [("int8", ["exp", "softmax flat"]), ("int16x8", ["greater"])])
def test_kernels_that_micro_gets_wrong_stay_float(job, scheme, names):
    one = job(Together(names))
    summary = one.summary("micro", scheme, "--io-type", scheme.removesuffix("x8"))
    reasons = {d["tensor"].split(":")[0]: d["reason"] for d in summary["decisions"] if d["kind"] == "op_float"}
    assert set(reasons) == set(names)
    assert one.worst_sqnr("micro") > 30
    assert f"tfl.{names[0]}" in one.quantize("micro", scheme, "--strict", status=1).stderr


def test_a_given_target_gets_no_hint(job):
    assert "--target" not in job(uneven_layers()).quantize("litert", "weight-int8").stdout


@pytest.mark.parametrize(
    ("target", "gpu", "place"),
    [("micro", False, "micro"), ("ethos-u", False, "micro"), ("gpu", True, "gpu"), ("gpu", False, "litert")],
)
def test_the_check_runs_on_the_target(job, target, gpu, place):
    summary = job(Together(["fully_connected"])).summary(target, "int8", gpu=gpu)
    assert (summary["target"], summary["ran_on"]) == (target, place)
    assert summary["sqnr_db"] > 25


def test_without_the_runtime_the_check_says_where_it_ran(job, tmp_path):
    (tmp_path / "tflite_micro.py").write_text("raise ImportError")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    summary = job(uneven_layers()).quantize("micro", "int8", "--python", python).stdout
    assert "LiteRT on the CPU, since" in summary
    assert "pip install tflite-micro" in summary


def test_compare_shows_what_goes_wrong_on_micro(job):
    one = job(uneven_layers())
    one.quantize("litert", "weight-int8")

    def compare(target):
        done = one.run("compare", one.original, one.output, one.data, "--target", target, "--json")
        return json.loads(done.stdout), done.stderr

    (on_cpu, _), (on_micro, warnings) = compare("litert"), compare("micro")
    assert (on_cpu["verdict"], on_cpu["ran_on"]) == ("good", "litert")
    assert (on_micro["verdict"], on_micro["ran_on"]) == ("broken", "micro")
    assert "first of the scales" in warnings


@pytest.mark.parametrize(
    ("target", "budget", "flags"), [("micro", 50, ["--no-int16"]), ("ethos-u", 50, []), ("gpu", 39, [])]
)
def test_a_tuned_model_meets_its_budget_on_the_target(job, target, budget, flags):
    one = job(uneven_layers())
    command = ["tune", one.original, "-o", one.output, "--scheme", "int8", "--calibration", one.data, "--json"]
    report = json.loads(one.run(*command, "--target", target, "--min-sqnr", budget, *flags).stdout)
    assert {layer["scheme"] for layer in report["raised"]} <= {
        "micro": {"weight-int8"},
        "ethos-u": {"int16x8"},
        "gpu": {"weight-int8", "dynamic-int8"},
    }[target]
    assert report["raised"]
    assert one.worst_sqnr("gpu" if target == "gpu" else "micro") > budget


def test_python_and_the_pass_take_the_target(job, qf, quantfold_opt):
    one = job(uneven_layers())
    one.quantize("micro", "weight-int8")
    assert bytes(qf.quantize(one.original, scheme="weight-int8", target="micro")) == one.output.read_bytes()
    text, result, again = (one.output.with_name(name) for name in ("in.mlir", "out.mlir", "again.tflite"))
    one.run("import", one.original, "-o", text)
    quantfold_opt(text, "--qf-quantize-model=scheme=weight-int8 target=micro", "-o", result)
    one.run("export", result, "-o", again)
    assert builder.content(again) == one.output.read_bytes()


def test_a_custom_op_that_micro_lacks_is_checked_in_litert(job):
    m = Sampled()
    image = m.graph.op(
        "CONV_2D", [m.real(), m.weights(8, 1, 1, 8), m.weights(8)], m.graph.tensor([1, 4, 6, 8]), strideW=1, strideH=1
    )
    larger = m.graph.tensor([1, 8, 12, 2])
    same_with_stride_2 = np.int32([1, 2, 2]).tobytes()
    m.graph.custom_op(
        "Convolution2DTransposeBias", [image, m.weights(2, 2, 2, 8), m.weights(2)], [larger], same_with_stride_2
    )
    m.graph.output(larger)
    done = job(m).quantize("micro", "int8")
    assert "unless you register your own" in done.stderr
    assert "in LiteRT on the CPU, since the model has a custom op" in done.stdout
