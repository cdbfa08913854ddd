"""Our IR is the LiteRT converter's: its dialect verifies what we print, and we export what it prints."""

import subprocess

import numpy as np
import pytest

from support import litert

SHARED = ["mlperf-tiny/kws_ref_model", "mlperf-tiny/pretrainedResnet", "micro/trained_lstm", "micro/trained_lstm_int8"]


@pytest.fixture
def converter(root, build):
    command = [build / "venv/converter/bin/python", "-I", root / "test/support/converter.py"]
    return lambda *paths: subprocess.run([*command, *paths], capture_output=True, text=True, check=False)


@pytest.fixture
def check_both_ways(quantfold, converter, tmp_path):
    def check(model):
        quantfold("import", model, "-o", tmp_path / "ours.mlir")
        done = converter(tmp_path / "ours.mlir", tmp_path / "verified.mlir", model, tmp_path / "theirs.mlir")
        assert done.returncode == 0, done.stderr
        inputs = litert.random_inputs(model)
        for source in ("verified", "theirs"):
            quantfold("export", tmp_path / f"{source}.mlir", "-o", tmp_path / "out.tflite")
            np.testing.assert_array_equal(litert.run(tmp_path / "out.tflite", inputs), litert.run(model, inputs))

    return check


@pytest.mark.parametrize("name", SHARED)
def test_public_models(check_both_ways, shared, name):
    check_both_ways(shared / "models" / f"{name}.tflite")


@pytest.mark.parametrize("scheme", ["dynamic-int8", "float16", "int8"])
def test_our_quantized_models(check_both_ways, quantfold, root, tmp_path, scheme):
    example, model = root / "examples/waveforms", tmp_path / "model.tflite"
    samples = ["--calibration", example / "calibration.npz", "--steps", 1] if scheme == "int8" else []
    quantfold("quantize", example / "model.tflite", "-o", model, "--scheme", scheme, *samples)
    check_both_ways(model)


def test_the_converter_refuses_wrong_ir(quantfold, converter, root, tmp_path):
    text = quantfold("import", root / "examples/waveforms/model.tflite", "-o", "-").stdout
    (tmp_path / "wrong.mlir").write_text(text.replace('weights_format = "DEFAULT"', 'weights_format = "OTHER"'))
    done = converter(tmp_path / "wrong.mlir", tmp_path / "out.mlir")
    assert done.returncode != 0
    assert "weights_format" in done.stderr
