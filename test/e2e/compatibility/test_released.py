"""Programs written against a release keep working, and files stored with it still open. record.py adds a release."""

import json
from pathlib import Path

import numpy as np
import pytest

from e2e.compatibility.public_names import public_names
from support import builder, litert

RELEASED = Path(__file__).parent / "released"


def each(name, pattern):
    paths = sorted(RELEASED.glob(pattern))
    assert paths, pattern
    return pytest.mark.parametrize(name, paths, ids=lambda p: str(p.relative_to(RELEASED)))


def sqnr(release, model):
    samples = np.load(release / "samples.npy")
    return litert.sqnr(*([litert.run(m, sample)[0] for sample in samples] for m in (release / "model.tflite", model)))


def weight_forms(model):
    """The type and the number of scales of each layer's stored weights."""
    table = builder.read(model)
    stored = [t for t in table.subgraphs[0].tensors if len(t.shape) > 1 and table.buffers[t.buffer].data is not None]
    return sorted(
        (tuple(t.shape), builder.type_name(t), np.size(t.quantization.scale) if t.quantization else 0) for t in stored
    )


@each("names", "*/names.txt")
def test_no_released_name_is_gone(names, root, build, qf, tmp_path):
    assert set(names.read_text().splitlines()) - public_names(root, build, qf, tmp_path) == set()


@each("release", "*")
@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_released_statistics_serve_as_well_as_new_ones(release, scheme, quantfold, tmp_path):
    model, old, new = release / "model.tflite", tmp_path / "old.tflite", tmp_path / "new.tflite"
    quantfold("quantize", model, "-o", old, "--scheme", scheme, "--stats", release / "stats.json")
    quantfold("quantize", model, "-o", new, "--scheme", scheme, "--calibration", release / "samples.npy")
    assert weight_forms(old) == weight_forms(new)
    assert sqnr(release, old) > max(30, sqnr(release, new) - 3)


@each("release", "*")
def test_released_statistics_are_read_whole(release, quantfold, tmp_path):
    quantfold("merge-stats", release / "stats.json", "-o", tmp_path / "again.json")
    old, again = (json.loads(path.read_text()) for path in (release / "stats.json", tmp_path / "again.json"))
    for key in ("model", "coverage", "tensors"):
        assert again[key] == old[key]


@each("release", "*")
def test_a_released_shard_merges_with_a_new_one(release, quantfold, tmp_path):
    new, merged = tmp_path / "new.json", tmp_path / "merged.json"
    quantfold("calibrate", release / "model.tflite", release / "samples.npy", "--shard", "1/2", "-o", new)
    quantfold("merge-stats", release / "shard.json", new, "-o", merged)
    got, whole = (json.loads(path.read_text()) for path in (merged, release / "stats.json"))
    assert got["coverage"] == whole["coverage"]
    for key in ("index", "finite", "min", "max"):  # LiteRT's last bits depend on the CPU.
        np.testing.assert_allclose(*([tensor[key] for tensor in s["tensors"]] for s in (got, whole)), rtol=1e-4)


@each("recipe", "*/*.recipe.json")
def test_a_released_recipe_makes_the_same_choices(recipe, quantfold, tmp_path):
    quantfold("quantize", recipe.parent / "model.tflite", "-o", tmp_path / "out.tflite", "--recipe", recipe)
    assert weight_forms(tmp_path / "out.tflite") == weight_forms(recipe.with_suffix(".tflite"))


@each("ir", "*/*.mlir")
def test_released_ir_exports_to_the_same_model(ir, quantfold, quantfold_opt, tmp_path):
    if ir.stem == "marked":  # It stops half way, so the later passes must read its marks.
        quantfold_opt(ir, "-qf-fold-to-integer", "-o", tmp_path / "folded.mlir")
        quantfold("export", tmp_path / "folded.mlir", "-o", tmp_path / "out.tflite")
        assert weight_forms(tmp_path / "out.tflite") == weight_forms(ir.with_name("int8.tflite"))
        assert sqnr(ir.parent, tmp_path / "out.tflite") > 30
    else:
        quantfold("export", ir, "-o", tmp_path / "out.tflite")
        assert (tmp_path / "out.tflite").read_bytes() == ir.with_suffix(".tflite").read_bytes()
