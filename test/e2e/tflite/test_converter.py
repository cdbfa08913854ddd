"""Our IR is the LiteRT converter's. QF_CONVERTER_PYTHON names a Python that has the `litert-converter` wheel."""

import os
import subprocess

import numpy as np
import pytest

from support import litert

MODELS = ["mlperf-tiny/kws_ref_model", "mlperf-tiny/pretrainedResnet", "micro/trained_lstm", "micro/trained_lstm_int8"]


@pytest.fixture
def converter(shared):
    if not (python := os.environ.get("QF_CONVERTER_PYTHON")):
        pytest.skip("QF_CONVERTER_PYTHON is not set")
    return lambda source, output: subprocess.run(
        [python, shared / "tools/upstream_opt.py", source, "-o", output], check=True
    )


@pytest.mark.parametrize("name", MODELS)
def test_the_converter_verifies_our_ir_and_we_export_its(quantfold, converter, shared, tmp_path, name):
    model = shared / "models" / f"{name}.tflite"
    quantfold("import", model, "-o", tmp_path / "ours.mlir")
    converter(tmp_path / "ours.mlir", tmp_path / "verified.mlir")
    converter(model, tmp_path / "theirs.mlir")
    inputs = litert.random_inputs(model)
    for source in ("verified", "theirs"):
        quantfold("export", tmp_path / f"{source}.mlir", "-o", tmp_path / "out.tflite")
        np.testing.assert_array_equal(litert.run(tmp_path / "out.tflite", inputs), litert.run(model, inputs))
