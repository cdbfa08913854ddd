import json

import numpy as np
import pytest


@pytest.fixture
def calibrate(quantfold, tmp_path):
    """The statistics hold a hash of the samples, so equal ones mean equal values in equal places.

    Gives them without their flags, or the error. `said` is all that the last run printed.
    """

    def run(model, data, *flags, status=0):
        if isinstance(data, dict):
            np.savez(tmp_path / "data.npz", **data)
            data = tmp_path / "data.npz"
        stats = tmp_path / "stats.json"
        stats.unlink(missing_ok=True)
        done = quantfold("calibrate", model, data, "-o", stats, "--threads", 1, *flags, status=status)
        run.said = done.stdout + done.stderr
        assert stats.exists() == (status == 0)
        return done.stderr if status else json.loads(stats.read_bytes()) | {"flags": None}

    return run
