"""qf-quantize-model, between import and export, gives the bytes of `quantfold quantize`."""

import json
import subprocess

import numpy as np
import pytest

from support import builder

WIDTH = 16


@pytest.fixture(scope="module")
def folder(quantfold, tmp_path_factory):
    """Three small layers with channels of very different sizes, so that the accuracy passes rescale them."""
    folder = tmp_path_factory.mktemp("pipeline")
    random = np.random.default_rng(0)
    model = builder.Model()
    g = model.main
    x = g.input([1, WIDTH], name="x")
    sizes = np.geomspace(1, 300, WIDTH)
    for name, factors in [("a", sizes[:, None]), ("b", 1 / sizes), ("c", 1)]:
        weights = g.constant((random.standard_normal((WIDTH, WIDTH)) * factors).astype(np.float32), name=f"{name}/w")
        x = g.op("FULLY_CONNECTED", [x, weights, None], g.tensor([1, WIDTH], name=name))
    g.output(x)
    model.save(folder / "m.tflite")
    np.save(folder / "x.npy", random.standard_normal((16, WIDTH), np.float32))
    rules = [{"name": "^b$", "scheme": "dynamic-int8", "min_elements": 0}]
    recipe = {"format": "quantfold-recipe", "version": 1, "default": {"scheme": "int8"}, "rules": rules}
    (folder / "recipe.json").write_text(json.dumps(recipe))
    quantfold("calibrate", "m.tflite", "x.npy", "-o", "stats.json", cwd=folder)
    quantfold("import", "m.tflite", "-o", "m.mlir", cwd=folder)
    return folder


@pytest.fixture(params=["driver", "plugin"])
def opt(request, build, llvm_bin):
    if request.param == "driver":
        return [build / "bin" / "quantfold-opt"]
    plugin = request.getfixturevalue("plain_build") / "lib" / "libQuantfoldPlugin.so"
    return [llvm_bin / "mlir-opt", "--allow-unregistered-dialect", f"--load-pass-plugin={plugin}"]


@pytest.mark.parametrize(
    "options",
    [
        "min-elements=0",
        "scheme=weight-int8 min-elements=0 per-tensor",
        "scheme=float16 min-elements=0 skip=b/w",
        "scheme=dynamic-int4 min-elements=0 block-size=0 stats=stats.json",
        "scheme=weight-int4 min-elements=0",
        "scheme=int8 stats=stats.json",
        "scheme=int8 stats=stats.json strict io-type=uint8 range=x=-2:2 range-method=percentile without=equalize",
        "scheme=int16x8 stats=stats.json",
        "recipe=recipe.json stats=stats.json",
    ],
)
def test_the_passes_give_the_commands_bytes(quantfold, opt, folder, tmp_path, options):
    quantfold("quantize", "m.tflite", "-o", tmp_path / "a.tflite", *(f"--{o}" for o in options.split()), cwd=folder)
    pipeline = f"--pass-pipeline=builtin.module(qf-quantize-model{{{options}}})"
    subprocess.run([*opt, "m.mlir", pipeline, "-o", tmp_path / "q.mlir"], cwd=folder, check=True)
    quantfold("export", tmp_path / "q.mlir", "-o", tmp_path / "b.tflite")
    written = (tmp_path / "a.tflite").read_bytes()
    assert written == (tmp_path / "b.tflite").read_bytes()
    assert written != (folder / "m.tflite").read_bytes()


def test_a_buffer_in_two_shapes_stays_tied_through_text(quantfold, quantfold_opt, shared, tmp_path):
    model = shared / "cases" / "shared-buffer-three-uses" / "model.tflite"
    quantfold("quantize", model, "-o", "a.tflite", "--scheme=weight-int4", cwd=tmp_path)
    quantfold("import", model, "-o", "m.mlir", cwd=tmp_path)
    quantfold_opt("m.mlir", "-qf-quantize-model=scheme=weight-int4", "-o", "q.mlir", cwd=tmp_path)
    quantfold("export", "q.mlir", "-o", "b.tflite", cwd=tmp_path)
    assert (tmp_path / "a.tflite").read_bytes() == (tmp_path / "b.tflite").read_bytes()


def test_a_rescaled_op_keeps_all_of_its_choice(quantfold, folder, tmp_path):
    flags = ["--recipe", "recipe.json", "--stats", "stats.json"]
    quantfold("quantize", "m.tflite", "-o", tmp_path / "q.tflite", *flags, cwd=folder)
    tensors = builder.read((tmp_path / "q.tflite").read_bytes()).subgraphs[0].tensors
    # It is below the default size, so only the rule's `min_elements` quantizes it.
    assert [builder.type_name(tensor) for tensor in tensors if tensor.name == b"b/w/scaled"] == ["INT8"]
