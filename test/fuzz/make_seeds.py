"""Writes a first corpus for each fuzzer, from the project's own tests and example.

usage: make_seeds.py BIN CORPUS
"""

import hashlib
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from support import metadata, untidy_models, weight_models

ROOT = Path(__file__).resolve().parent.parent.parent
tools, corpus = map(Path, sys.argv[1:])
scratch = corpus / "scratch"
scratch.mkdir(parents=True, exist_ok=True)


def add(fuzzer, content):
    content = content.encode() if isinstance(content, str) else content
    (corpus / fuzzer).mkdir(exist_ok=True)
    (corpus / fuzzer / hashlib.sha1(content).hexdigest()).write_bytes(content)


def run(tool, *arguments, text=None):
    command = [tools / tool, *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=text is None).stdout


def saved(save, *arguments, **keywords):
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def add_models():
    weight_models.N = 4
    path, out = scratch / "model.tflite", scratch / "out.tflite"
    for make in weight_models.WITH_CHANNELS + weight_models.RECURRENT:
        add("model", make(weight_models.Graph()).save(path).read_bytes())
        add("passes", run("quantfold", "import", path, "-o", "-"))
        run("quantfold", "quantize", path, "-o", out, "--min-elements", 0)
        add("model", out.read_bytes())
    image = {"name": "image", "content": "image", "mean": [127.5], "std": [58, 57, 59]}
    add("model", metadata.describe(weight_models.conv_2d(weight_models.Graph()), [image], [{"labels": True}]).bytes())
    rescaled = weight_models.conv_2d(weight_models.Graph())
    rescaled.metadata("quantfold_factors", np.int32([0, 2, 2]).tobytes() + np.float32([1, 2]).tobytes())
    add("model", rescaled.bytes())
    weight_models.N = 32
    weight_models.fully_connected(weight_models.Graph()).save(path)
    run("quantfold", "quantize", path, "-o", out, "--scheme", "dynamic-int4")
    add("model", out.read_bytes())
    add("passes", run("quantfold", "import", out, "-o", "-"))

    np.save(scratch / "samples.npy", np.random.default_rng(0).normal(0, 1, (4, 2, 64)).astype(np.float32))
    for shard in ["0/1", "1/2"]:
        run("quantfold", "calibrate", path, scratch / "samples.npy", "-o", scratch / "stats.json", "--shard", shard)
        add("stats", (scratch / "stats.json").read_bytes())


def add_untidy_models():
    for store in ["float16", "sparse", "sparse16"]:
        net = untidy_models.Net(store=store)
        x = net.dilated(net.g.input([1, 8, 4]), lambda x, net=net: net.conv_1d(x, 8, 3), [2], [[2, 2]], [[0, 0]])
        x = net.op("RELU", [net.op("MUL", [x, net.random(8)])])
        x = net.dense(x, 8, net.sparse(net.pruned(net.random(8, 8), 4, 0.5), 4))
        x = net.dense(x, 4, net.op("TRANSPOSE", [net.weights(8, 4), [1, 0]], [4, 8]))
        add("model", net.save(scratch / "model.tflite", x).read_bytes())
        add("passes", run("quantfold", "import", scratch / "model.tflite", "-o", "-"))


def add_lit_tests():
    for test in sorted((ROOT / "test").rglob("*.mlir")):
        text = test.read_text()
        for options in re.findall(r'-(?:tfl|qf)-[a-z-]+="([^"]*)"', text):
            add("pass_options", options)
        for module in run("quantfold-opt", "--split-input-file", "--mlir-print-local-scope", text=text).split(
            "// -----"
        ):
            functions = re.findall(r"^  func\.func .*?^  }$", module, re.DOTALL | re.MULTILINE)
            for seed in [module] if "private" in module or "dense_resource" in module else functions:
                add("passes", seed)


def add_samples():
    pixels = np.arange(2 * 4 * 4 * 3).reshape(2, 4, 4, 3)
    for array in [pixels.astype(dtype) for dtype in ["<f4", ">f8", "f2", "u1", "i8", "?"]] + [
        np.asfortranarray(pixels)
    ]:
        add("samples", saved(np.save, array))
        add("samples", saved(np.savez, array))
        add("samples", saved(np.savez_compressed, x=array, y=array))
        add("samples", saved(np.savez, *array))
        add("samples", saved(np.save, array) * 2)
    for text in ["label\n1\n2\n0\n", "0,1\n1,0\n0,1\n", "file,class,x\na/10.png,1\na/2,0\nx/b/2.png,1\n"]:
        add("samples", text)
    for mode in ["RGB", "RGBA", "P", "1"]:
        add("pictures", saved(Image.fromarray(pixels[0].astype(np.uint8)).convert(mode).save, "BMP"))
    for mode, kind in [("RGB", "JPEG"), ("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("P", "PNG"), ("LA", "PNG")]:
        add("pictures", saved(Image.fromarray(pixels[0].astype(np.uint8)).convert(mode).save, kind))


def add_recipes():
    for example in re.findall(r"```json\n({\n.*?)```", (ROOT / "docs/formats.md").read_text(), re.DOTALL):
        add("recipe", example)
    weights = {"num_bits": 8, "symmetric": True, "granularity": "CHANNELWISE", "dtype": "INT"}
    config = {"weight_tensor_config": weights, "compute_precision": "INTEGER", "explicit_dequantize": False}
    add(
        "recipe",
        json.dumps(
            [{"regex": ".*", "operation": "*", "algorithm_key": "min_max_uniform_quantize", "op_config": config}]
        ),
    )


add_models()
subprocess.run([sys.executable, "-m", "support.odd_models", corpus / "model"], check=True)
add_untidy_models()
add_lit_tests()
add_samples()
add_recipes()
