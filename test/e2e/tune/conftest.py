import numpy as np
import pytest

from support import networks


@pytest.fixture
def tune(quantfold, tmp_path):
    def run(model, *flags, samples=None, status=0):
        model.save(tmp_path / "m.tflite")
        np.save(tmp_path / "x.npy", networks.samples(32) if samples is None else samples)
        files = ("-o", tmp_path / "q.tflite", "--calibration", tmp_path / "x.npy", "--save-recipe", tmp_path / "r.json")
        return quantfold("tune", tmp_path / "m.tflite", *files, "--threads", 1, *flags, status=status)

    return run
