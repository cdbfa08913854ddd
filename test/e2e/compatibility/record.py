"""Records what a release must keep: its public names, and files that it writes. Run it once for each release.

usage: PYTHONPATH=test:BUILD/python build/venv/bin/python test/e2e/compatibility/record.py CHECKOUT BUILD COMMIT
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import quantfold
from e2e.compatibility.public_names import public_names
from support import builder, odd_models

STATIC = "-qf-attach-stats=stats=stats.json -qf-bound-masks -qf-narrow-ranges"
WEIGHTS = "-tfl-prepare-quantize-dynamic-range='policy=runtime recipe={}' -tfl-quantize='policy=runtime {}'"
DEFERRED = "enable-dynamic-range-quantization fold-weights=false"
# IR at the points where the passes leave different attributes.
PIPELINES = {
    "float": "",
    "marked": "-qf-attach-stats='stats=stats.json range=x=-4:4' -qf-pool-to-mean -qf-choose-params",
    "int8": f"{STATIC} -qf-choose-params -qf-fold-to-integer",
    "int16x8": f"{STATIC} -qf-choose-params=scheme=int16x8 -qf-fold-to-integer=fold-weights=false",
    "weights": WEIGHTS.format("weights.recipe.json", DEFERRED),
}
BY_HAND = {
    "format": "quantfold-recipe",
    "version": 1,
    "default": {"scheme": "dynamic-int4", "min_elements": 0, "block_size": 32},
    "rules": [
        {"op": "CONV_2D", "scheme": "float16", "comment": "too narrow for blocks"},
        {"name": "^logits/weights$", "match_weights": True, "scheme": "weight-int8", "per_tensor": True},
    ],
}


def network():
    rng, model = np.random.default_rng(0), builder.Model()
    g = model.main

    def layer(op, x, shape, result, name, **options):
        weights = g.constant(rng.standard_normal(shape) / np.sqrt(shape[-1]), np.float32, name=f"{name}/weights")
        bias = g.constant(rng.standard_normal(shape[0]) / 4, np.float32, name=f"{name}/bias")
        return g.op(op, [x, weights, bias], g.tensor(result, name=name), **options)

    x = layer("CONV_2D", g.input([1, 2, 2, 3], name="x"), [32, 1, 1, 3], [1, 2, 2, 32], "conv", strideH=1, strideW=1)
    window = {"strideH": 1, "strideW": 1, "filterHeight": 2, "filterWidth": 2, "padding": builder.VALID}
    x = g.op("AVERAGE_POOL_2D", [x], g.tensor([1, 1, 1, 32], name="pool"), **window)
    x = layer("FULLY_CONNECTED", x, [8, 32], [1, 8], "hidden", fusedActivationFunction=builder.RELU)
    g.output(layer("FULLY_CONNECTED", x, [4, 8], [1, 4], "logits"))
    model.signature()
    return model


def main():
    checkout, build = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    folder = Path(__file__).parent / "released" / sys.argv[3]
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        names = public_names(checkout, build, quantfold, scratch)
    (folder / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))

    def run(command):
        environment = {"PATH": f"{build / 'bin'}:{os.defpath}"}
        subprocess.run(command, shell=True, check=True, cwd=folder, env=environment, stdout=subprocess.DEVNULL)

    network().save(folder / "model.tflite")
    np.save(folder / "samples.npy", np.random.default_rng(1).standard_normal((32, 1, 2, 2, 3), np.float32))
    run("quantfold calibrate model.tflite samples.npy -o stats.json")
    run("quantfold calibrate model.tflite samples.npy -o shard.json --shard 0/2")

    (folder / "weights.recipe.json").write_text(json.dumps(BY_HAND, indent=2) + "\n")
    run("quantfold quantize model.tflite -o weights.recipe.tflite --recipe weights.recipe.json")
    tune = "quantfold tune model.tflite --calibration samples.npy --scheme weight-int4 --min-elements 0 --min-sqnr 30"
    run(f"{tune} -o tuned.recipe.tflite --save-recipe tuned.recipe.json")

    for name, passes in PIPELINES.items():
        run(f"quantfold import model.tflite -o - | quantfold-opt {passes} -o {name}.mlir")
        if name != "marked":
            run(f"quantfold export {name}.mlir -o {name}.tflite")
    for name in ["odd_tensors", "odd_graph", "loop", "outside", "zip", "compiled_code"]:
        (folder / "source").write_bytes(odd_models.MODELS[name]())
        run(f"quantfold import source -o {name}.mlir && quantfold export {name}.mlir -o {name}.tflite && rm source")


if __name__ == "__main__":
    main()
