"""Calibrates models in tests, and reads statistics files as docs/formats.md describes them."""

import json

import numpy as np


def sums(channels, key):
    digits = np.array(channels[key]["digits"], np.float64).reshape(3, -1)
    return sum(digits[d] * 2.0 ** (30 * (channels[key]["top"] - d)) for d in range(3))


def read(path):
    """Each tensor's entry by (subgraph, index), or (subgraph, index, part)."""
    tensors = json.loads(path.read_text())["tensors"]
    return {(t["subgraph"], t["index"], *([t["part"]] if "part" in t else [])): t for t in tensors}


def calibrate(quantfold, folder, model, samples, *flags):
    """`model` is a builder.Model, and `samples` maps names to arrays."""
    np.savez(folder / "samples.npz", **samples)
    quantfold(
        "calibrate", model.save(folder / "model.tflite"), folder / "samples.npz", "-o", folder / "stats.json", *flags
    )
    return read(folder / "stats.json")


def means(entry):
    return sums(entry["channels"], "sum") / entry["channels"]["rows"]


def assert_describes(entry, values):
    """The entry holds the figures of `values`, whose last axis is the tensor's."""
    rows = np.asarray(values, np.float64).reshape(-1, np.shape(values)[-1])
    channels, tolerance = entry["channels"], {"rtol": 1e-4, "atol": 1e-5}
    assert (entry["finite"], channels["rows"]) == (rows.size, len(rows))
    np.testing.assert_allclose([entry["min"], entry["max"]], [rows.min(), rows.max()], **tolerance)
    np.testing.assert_allclose([channels["min"], channels["max"]], [rows.min(0), rows.max(0)], **tolerance)
    np.testing.assert_allclose(means(entry), rows.mean(0), **tolerance)
    np.testing.assert_allclose(sums(channels, "sum_of_squares") / len(rows), np.mean(rows**2, 0), **tolerance)


def assert_same_values(entry, other):
    """Two entries describe the same values, but for rounding."""
    assert entry["finite"] == other["finite"]
    for figure in (lambda e: e["channels"]["min"], lambda e: e["channels"]["max"], means):
        np.testing.assert_allclose(figure(entry), figure(other), rtol=1e-4, atol=1e-5)
