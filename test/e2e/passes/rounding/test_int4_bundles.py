"""Four-bit chat bundles, calibrated on token ids."""

import numpy as np
import pytest

from support import language_model

IDS = np.random.default_rng(0).integers(0, language_model.VOCABULARY, (6, 32))


@pytest.fixture
def run(quantfold, tmp_path):
    """Gives the bytes that a command writes."""
    source, data, result = tmp_path / "chat.litertlm", tmp_path / "ids.npy", tmp_path / "int4.litertlm"
    source.write_bytes(language_model.bundle(language_model.build()[0], (1, b"other data")))

    def run(command, ids, *flags):
        np.save(data, ids)
        quantfold(command, source, "-o", result, "--scheme", "dynamic-int4", "--calibration", data, *flags)
        return result.read_bytes()

    return run


def test_the_windows_matter_but_not_their_order(run):
    forward = run("quantize", IDS, "--threads", 1)
    assert forward == run("quantize", IDS[::-1], "--threads", 2)
    assert forward != run("quantize", IDS[:3], "--threads", 1)


def test_a_size_budget_counts_the_bundle_to_the_byte(run):
    smallest = run("quantize", IDS, "--threads", 1)
    assert run("tune", IDS, "--threads", 1, "--max-size", len(smallest)) == smallest
