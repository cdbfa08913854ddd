"""The example model, its samples, and what the command makes of them."""

import os
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def example(root, quantfold, qf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    model, data = root / "examples/waveforms/model.tflite", folder / "data.npz"
    samples = np.load(root / "examples/waveforms/calibration.npz")["signal"][:24].reshape(-1, 128)
    np.savez(data, signal=samples)
    quantfold("calibrate", model, data, "-o", folder / "stats", "--threads", 1)
    return SimpleNamespace(model=model, data=data, samples=samples, stats=(folder / "stats").read_bytes())


@pytest.fixture
def environment(plain_build):
    """For a Python process that imports the package."""
    return {**os.environ, "PYTHONPATH": str(plain_build / "python")}
