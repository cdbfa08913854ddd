"""The inspect command, on models and on bundles that quantize has rewritten."""

import json

import numpy as np
import pytest

from support import builder, language_model, odd_models


@pytest.fixture
def inspect(quantfold, tmp_path):
    """Gives the JSON and the text."""

    def run(model):
        path = tmp_path / "model"
        path.write_bytes(builder.content(model))
        return json.loads(quantfold("inspect", path, "--json").stdout), quantfold("inspect", path).stdout

    return run


def test_it_counts_tied_weights_once(inspect):
    found, text = inspect(odd_models.dense(64))
    assert found["ops"] == [{"name": "FULLY_CONNECTED", "version": 1, "count": 2}]
    assert found["types"] == [{"type": "float32", "tensors": 5, "constants": 2, "bytes": 4 * 64 * 64}]
    assert [(tensor["index"], tensor["shape"]) for tensor in found["largest_tensors"]] == [(1, [64, 64])]
    assert found["breaches"] == []
    assert "Signature 'serving_default':\n  input   x: float32 1x64\n" in text


def test_a_signature_has_its_own_names_and_order(inspect):
    model = builder.Model()
    g = model.main
    a, b = g.input([-1, 2], np.int8, quant=(0.5, 3)), g.input([])
    g.output(a)
    model.signature("run", inputs={"second": b, "first": a})
    second, first = inspect(model)[0]["signatures"][0]["inputs"]
    assert second == {"name": "second", "type": "float32", "shape": [], "quantization": None, "position": 1}
    assert (first["shape"], first["position"]) == ([-1, 2], 0)
    assert first["quantization"] == {"kind": "per-tensor", "scale": 0.5, "zero_point": 3}


def test_the_largest_tensors_come_first(inspect):
    model = builder.Model()
    model.main.output(*(model.main.constant(np.zeros(1 + 7 * i % 23, np.int8)) for i in range(23)))
    assert [tensor["bytes"] for tensor in inspect(model)[0]["largest_tensors"]] == list(range(23, 13, -1))


def test_it_finds_a_breach_in_another_tools_model(inspect):
    model = builder.Model()
    g = model.main
    weights = g.constant(np.ones((1, 3, 3, 4), np.int8), quant=(0.1, 0), name="one scale")
    inputs = [g.input([1, 3, 3, 4]), weights, g.constant(np.zeros(4, np.float32))]
    g.output(g.op("DEPTHWISE_CONV_2D", inputs, g.tensor([1, 3, 3, 4]), strideW=1, strideH=1, depthMultiplier=1))
    found, text = inspect(model)
    (breach,) = found["breaches"]
    assert (breach["op"], breach["tensor"]) == ("tfl.depthwise_conv_2d", "one scale")
    assert breach["rule"] in text


@pytest.mark.parametrize("name", odd_models.MODELS)
def test_names_stay_text(inspect, name):
    assert all(line.isprintable() for line in inspect(odd_models.MODELS[name]())[1].split("\n"))


def test_a_bundle_keeps_its_other_sections(quantfold, inspect, tmp_path):
    others = [(5, b"metadata"), (1, b""), (200, bytes(range(256)) * 99)]
    before, after, alone = tmp_path / "in.litertlm", tmp_path / "out.litertlm", tmp_path / "out.tflite"
    model = odd_models.outside(odd_models.dense(128))
    before.write_bytes(language_model.bundle(model, (3, model), *others))
    (tmp_path / "in.tflite").write_bytes(model)
    quantfold("quantize", before, "-o", after, "--scheme", "dynamic-int4")
    quantfold("quantize", tmp_path / "in.tflite", "-o", alone, "--scheme", "dynamic-int4")
    assert after.read_bytes() == language_model.bundle(alone, (3, alone.read_bytes()), *others)

    found, text = inspect(after)
    assert [section["kind"] for section in found["sections"]] == ["model", "LLM metadata", "data", "unknown", "model"]
    assert found["sections"][4]["model"]["largest_tensors"][0]["quantization"] == {
        "kind": "blockwise",
        "block_size": 32,
    }
    assert "int4 128x128, in blocks of 32" in text
