"""No sample is lost in silence, and the summary says what was used."""

import json
import os
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image

from support import builder, metadata
from support.networks import passing_model

PIXELS = np.random.default_rng(0).integers(3, 250, (5, 4, 6, 3), np.uint8)
SAMPLES = PIXELS[:, None].astype(np.float32)
LABELS = np.arange(5)


@pytest.fixture
def model(tmp_path):
    return passing_model(tmp_path / "m.tflite", {"x": ((1, 4, 6, 3), np.float32)})


def appended(path, arrays, save=np.save):
    with open(path, "wb") as file:
        for array in arrays:
            save(file, array)
    return path


def folder(path, suffixes, **arrays):
    path.mkdir()
    for i, suffix in enumerate(suffixes):
        file = path / f"{i}.{suffix}"
        np.save(file, SAMPLES[i]) if suffix == "npy" else Image.fromarray(PIXELS[i]).save(file)
    for name, array in arrays.items():
        np.save(path / name, array)
    return path


def saved(path, *arrays, **named):
    np.savez(path / "data.npz", *arrays, **named)
    return path / "data.npz"


def test_each_way_gives_all_the_samples(calibrate, model, tmp_path):
    clean = calibrate(model, {"x": SAMPLES})
    assert f"5 used\n  input    x: {PIXELS.min()} to {PIXELS.max()}\n" in calibrate.said
    ways = [
        (lambda: saved(tmp_path, *SAMPLES), "5 used\n"),
        (lambda: saved(tmp_path, SAMPLES, LABELS), "5 used; passed over array 'arr_1'\n"),
        (lambda: appended(tmp_path / "batches.npy", [SAMPLES[:2, 0], SAMPLES[2:, 0], LABELS]), "array 'arr_2'"),
        (lambda: folder(tmp_path / "a", ["npy"] * 5, labels=LABELS), "passed over 'labels.npy'"),
        (lambda: folder(tmp_path / "b", ["npy"] * 5, y_test=np.eye(5)), "'y_test.npy', which does not fit"),
        (lambda: folder(tmp_path / "c", ["png"] + ["bmp"] * 4, classes=LABELS), "passed over 'classes.npy'"),
    ]
    for write, words in ways:
        assert calibrate(model, write()) == clean
        assert words in calibrate.said


def test_labels_that_fit_the_model_are_not_a_sample(calibrate, tmp_path):
    model = passing_model(tmp_path / "m.tflite", {"x": ((1, 5), np.float32)})
    data = folder(tmp_path / "data", [], rows=np.eye(5), test_labels=LABELS)
    assert calibrate(model, data) == calibrate(model, {"x": np.eye(5)})


def test_what_may_be_samples_is_not_passed_over_without_a_warning(calibrate, model, tmp_path):
    calibrate(model, folder(tmp_path / "scans", ["png"] + ["tiff"] * 4))
    assert "1 used" in calibrate.said and f"warning: {tmp_path}/scans: passed over 4 .tiff files" in calibrate.said
    calibrate(model, saved(tmp_path, x=SAMPLES[0], x_1=SAMPLES[1]))
    assert "passed over the array 'x_1'; to use it, stack it with 'x'" in calibrate.said


def test_what_cannot_be_read_whole_is_refused(calibrate, model, tmp_path):
    grown = appended(tmp_path / "grown.npy", [SAMPLES])
    grown.write_bytes(grown.read_bytes() + SAMPLES.tobytes())
    cut = appended(tmp_path / "cut.npy", SAMPLES)
    cut.write_bytes(cut.read_bytes()[:-9])
    cases = {
        "after the array's end": grown,
        "array number 5: it is cut short": cut,
        "several archives": appended(tmp_path / "many.npz", SAMPLES, np.savez),
        "both pictures and NumPy files, such as '0.npy'": folder(tmp_path / "mixed", ["npy"] + ["png"] * 4),
        "'arr_0' has shape 4x9": folder(tmp_path / "odd", ["npy"] * 5, odd=np.zeros((4, 9))),
        "only others such as '0.webp'": folder(tmp_path / "web", ["webp"]),
        "every sample has NaN": {"x": SAMPLES * np.nan},
    }
    for words, data in cases.items():
        assert words in calibrate(model, data, status=1)


def test_a_shard_with_nothing_but_nan_cannot_serve_alone(quantfold, model, tmp_path):
    quantfold("calibrate", model, saved(tmp_path, SAMPLES * np.nan), "-o", tmp_path / "stats", "--shard", "0/2")
    done = quantfold(
        "quantize", model, "-o", tmp_path / "out", "--scheme", "int8", "--stats", tmp_path / "stats", status=1
    )
    assert "'x' were all NaN" in done.stderr and not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_arrays_that_repeat_a_name(calibrate, model, tmp_path):
    with zipfile.ZipFile(tmp_path / "again.npz", "w") as archive:
        for name, sample in zip("xxxxxy", [*SAMPLES, SAMPLES[0]], strict=True):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, sample)
    assert calibrate(model, tmp_path / "again.npz") == calibrate(model, {"x": SAMPLES})
    pair = passing_model(tmp_path / "pair.tflite", dict.fromkeys("xy", ((1, 4, 6, 3), np.float32)))
    assert "several arrays named 'x'" in calibrate(pair, tmp_path / "again.npz", status=1)


def test_pictures_are_normalized_as_the_metadata_says(calibrate, tmp_path):
    described = builder.Model()
    g = described.main
    g.output(g.op("ABS", [g.input([1, 4, 6, 3], name="x")], g.tensor([1, 4, 6, 3])))
    model = metadata.describe(described, [{"content": "image", "mean": 128, "std": 64}]).save(tmp_path / "m.tflite")
    pictures = folder(tmp_path / "pictures", ["png"] * 5)
    assert calibrate(model, {"x": (SAMPLES - 128) / 64}) == calibrate(model, pictures)
    assert "--pixel-mean 128 --pixel-scale 0.015625" in calibrate.said and "warning" not in calibrate.said
    assert calibrate(model, {"x": SAMPLES}) == calibrate(model, pictures, "--pixel-scale", 1)


def test_statistics_record_their_flags(quantfold, model, tmp_path):
    parts = [tmp_path / f"{i}.stats" for i in range(3)]
    for i, scale in enumerate(["1/4", "0.25", "1"]):
        quantfold(
            "calibrate", model, folder(tmp_path / str(i), ["png"] * (i + 1)), "-o", parts[i], "--pixel-scale", scale
        )
    assert json.loads(parts[0].read_text())["flags"] == ["--pixel-mean 0", "--pixel-scale 0.25", "--resize stretch"]
    assert quantfold("merge-stats", *parts[:2], "-o", tmp_path / "alike").stderr == ""
    mixed = "read with --pixel-scale 0.25, and others with --pixel-scale 1"
    assert mixed in quantfold("merge-stats", *parts, "-o", tmp_path / "mixed").stderr
    done = quantfold(
        "quantize", model, "-o", tmp_path / "out", "--scheme", "int8", "--stats", tmp_path / "mixed", "--json"
    )
    account = json.loads(done.stdout)["sample_account"]
    assert mixed in done.stderr and account["used"] == 6
    assert account["inputs"] == [{"name": "x", "min": PIXELS[:2].min() / 4, "max": PIXELS[:3].max()}]


def test_the_summary_does_not_depend_on_the_order(quantfold, root, tmp_path):
    example = root / "examples/waveforms"
    signals = np.load(example / "calibration.npz")["signal"]
    flags = ["-o", tmp_path / "out", "--scheme", "int8", "--steps", 1, "--threads", 1, "--json"]
    reports = [
        json.loads(
            quantfold("quantize", example / "model.tflite", "--calibration", saved(tmp_path, data), *flags).stdout
        )
        for data in (signals, np.random.default_rng(0).permutation(signals))
    ]
    assert reports[0] == reports[1] and reports[0]["sqnr_db"] > 20
    assert reports[0]["sample_account"]["used"] == len(signals)


@pytest.mark.parametrize("closed", ["2>&-", "<&- 2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_does_not_reach_the_output(quantfold, root, tmp_path, closed):
    command = ["quantize", root / "examples/waveforms/model.tflite", "--skip", "no such name", "-o"]
    assert "warning" in quantfold(*command, tmp_path / "open").stderr
    subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", quantfold, *command, tmp_path / "closed"], check=False)
    assert (tmp_path / "closed").read_bytes() == (tmp_path / "open").read_bytes()


def test_an_untested_litert_is_named(quantfold, model, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import ai_edge_litert\nai_edge_litert.__version__ = '9.1.0'\n")
    command = ["calibrate", model, saved(tmp_path, SAMPLES), "-o", tmp_path / "stats", "--threads", 1]
    done = quantfold(*command, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.stderr.count("warning") == 1 and "LiteRT 9.1.0 is installed" in done.stderr
