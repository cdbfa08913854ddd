"""`compare` blames the layer that harms the outputs, and its first advice mends the model when it is pasted."""

import json
import re
import shlex

import numpy as np
import pytest

from support import builder, networks

SHAPE = networks.SHAPE
LONG = "model/block (1)/it's a name that is far too long for one line of a terminal, so that a list would cut it/conv"


def chain(name="second"):
    return networks.chain(["first", name, "last"])


def uneven_rows():
    model = builder.Model()
    g = model.main
    gains = np.geomspace(0.01, 1, networks.WIDTH)
    x = networks.dense(g, g.input(SHAPE, name="x"), gains[:, None] * networks.random_weights(0), "uneven")
    g.output(networks.dense(g, x, networks.random_weights(1, 10) / gains, "last"))
    return model


@pytest.mark.parametrize(
    ("model", "flags", "use", "advised"),
    [
        (chain(LONG), ("--scheme", "int8", "--range", f"{LONG}=-0.3:0.3"), (), "--range"),
        (chain(), ("--scheme", "int8", "--range", "x=-200:200"), (), "--range"),
        (chain(), ("--scheme", "int8", "--calibration", "faint.npy"), (), "--calibration"),
        (chain(LONG + "\n"), ("--scheme", "weight-int4", "--skip", "first|last", "--without", "all"), (), "--skip"),
        (uneven_rows(), ("--scheme", "weight-int8", "--per-tensor"), (), "--per-tensor=false"),
        (networks.offset_network(), ("--scheme", "int8", "--without", "clean-up"), (), "--skip"),
        (networks.detector(), ("--scheme", "int8", "--strict"), ("--output-use", "sigmoid"), "--output-use"),
        (networks.boxes_and_scores(True), ("--scheme", "int8", "--range", "y=-1000:1000"), (), "--skip"),
    ],
    ids=["narrow", "wide", "other samples", "int4", "one scale", "offset", "logits", "parts"],
)
def test_pasting_the_first_advice_raises_the_score(quantfold, tmp_path, model, flags, use, advised):
    model.save(tmp_path / "m.tflite")
    np.save(tmp_path / "x.npy", networks.samples(16))
    np.save(tmp_path / "faint.npy", networks.samples(16) / 10)

    def quantize_and_compare(more, *compare_flags):
        common = {"cwd": tmp_path}
        samples = ("--calibration", "x.npy") if "int8" in flags else ()
        quantfold("quantize", "m.tflite", "-o", "q.tflite", "--threads", 1, *samples, *flags, *more, **common)
        text = quantfold(
            "compare", "m.tflite", "q.tflite", "x.npy", "--threads", 1, *use, *compare_flags, **common
        ).stdout
        return text, float(re.match(r"Verdict: \w+ \((\S+)", text)[1].replace("exact", "inf"))

    text, before = quantize_and_compare(())
    advice = shlex.split(re.search(r"(?m)^    try: (.*)", text)[1])
    assert advice[0] == advised
    assert quantize_and_compare(advice, "--layer-samples", 0)[1] > before + 6


def test_errors_that_do_not_reach_the_outputs_are_not_blamed(quantfold, tmp_path):
    """A range is cut before a ReLU, a faint branch is clipped, and so are channels that the next layer ignores."""
    model = builder.Model()
    g = model.main
    x = networks.dense(g, g.input(SHAPE, name="x"), networks.random_weights(0), "culprit")
    x = g.op("RELU", [networks.dense(g, x, networks.random_weights(1), "before relu")], g.tensor(SHAPE, name="relu"))
    is_ignored = np.arange(networks.WIDTH) % 2 == 0
    x = networks.dense(g, x, np.where(is_ignored, 50, 1)[:, None] * networks.random_weights(2), "half ignored")
    loud = networks.dense(g, x, networks.random_weights(3) * ~is_ignored, "loud")
    faint = networks.dense(g, 0, networks.random_weights(4) / 1000, "faint")
    g.output(g.op("ADD", [loud, faint], g.tensor(SHAPE, name="sum")))
    paths = [model.save(tmp_path / "m.tflite"), tmp_path / "q.tflite", tmp_path / "x.npy"]
    np.save(paths[2], networks.samples(16))
    ranges = {"culprit": "-40:40", "before relu": "0:4", "half ignored": "-4:4", "faint": "-0.0001:0.0001"}
    flags = ["--strict", "--without", "all", *(f"--range={name}={text}" for name, text in ranges.items())]
    quantfold(
        "quantize", paths[0], "-o", paths[1], "--scheme", "int8", "--calibration", paths[2], "--threads", 1, *flags
    )
    report = json.loads(quantfold("compare", *paths, "--json", "--threads", 1).stdout)
    layers = {layer["name"]: layer for layer in report["layers"]}
    assert report["layers"][report["ranking"][0]]["name"] == "culprit" and layers["culprit"]["harm_measured"]
    assert layers["before relu"]["clipped"] < 0.01 and layers["before relu"]["own_sqnr_db"] > 35
    assert all(layers[name]["own_sqnr_db"] < 3 for name in ("half ignored", "faint"))
    assert all(layers[name]["harm_share"] < 0.1 for name in ("before relu", "half ignored", "faint"))


def swish(g, x):
    return g.op("MUL", [x, g.op("LOGISTIC", [x], g.tensor(SHAPE))], g.tensor(SHAPE))


def spelled_hard_swish(g, x):
    gate = g.op("ADD", [x, g.constant([3], np.float32)], g.tensor(SHAPE), fusedActivationFunction=builder.RELU6)
    return g.op("MUL", [x, gate], g.tensor(SHAPE))


@pytest.mark.parametrize("gate", ["GELU", "HARD_SWISH", swish, spelled_hard_swish])
def test_a_range_that_is_cut_before_a_gate_is_not_called_clipped(quantfold, tmp_path, gate):
    model = builder.Model()
    g = model.main
    x = networks.dense(g, g.input(SHAPE, name="x"), 10 * networks.random_weights(0), "wide")
    x = gate(g, x) if callable(gate) else g.op(gate, [x], g.tensor(SHAPE))
    g.output(networks.dense(g, x, networks.random_weights(1), "last"))
    paths = [model.save(tmp_path / "m.tflite"), tmp_path / "q.tflite", tmp_path / "x.npy"]
    np.save(paths[2], networks.samples(16))
    quantfold("quantize", paths[0], "-o", paths[1], "--scheme", "int8", "--calibration", paths[2], "--threads", 1)
    report = json.loads(quantfold("compare", *paths, "--json", "--threads", 1).stdout)
    (wide,) = (layer for layer in report["layers"] if layer["name"] == "wide" and layer["weights"])
    assert wide["chosen_range"][0] > -7 and wide["range"][0] < -20
    assert wide["clipped"] < 0.01 and wide["own_sqnr_db"] > 30


def test_a_strict_failure_has_a_few_lines_for_each_reason(quantfold, tmp_path):
    model = builder.Model()
    g = model.main
    x = g.input(SHAPE, name="x")
    for i in range(60):
        x = g.op(("SIN", "COS")[i % 2], [x], g.tensor(SHAPE, name=f"{LONG * 3}{i}"))
    g.output(x)
    np.save(tmp_path / "x.npy", networks.samples(2))
    flags = ("--scheme", "int8", "--strict", "--calibration", tmp_path / "x.npy", "--threads", 1)
    error = quantfold(
        "quantize", model.save(tmp_path / "m.tflite"), "-o", tmp_path / "q.tflite", *flags, status=1
    ).stderr
    assert len(error.splitlines()) == 2 and "and 59 more: 30 tfl.sin, 29 tfl.cos" in error and len(error) < 400
