"""Takes models through `quantfold import` and qf-lower-to-linalg, and compares what comes out."""

import re
from pathlib import Path

import numpy as np

from support import builder, compiled

UPSTREAM_DIALECTS = {"arith", "func", "linalg", "math", "tensor"}


def lower(bin_dir, model, directory, options=""):
    """A model's lowered IR. `bin_dir` holds quantfold and quantfold-opt."""
    source, imported = Path(directory, "model.tflite"), Path(directory, "model.mlir")
    source.write_bytes(builder.content(model))
    compiled.tool(Path(bin_dir, "quantfold"), "import", source, "-o", imported)
    ir = compiled.tool(Path(bin_dir, "quantfold-opt"), imported, f"--qf-lower-to-linalg={options}")
    assert not re.search(r"\b(tfl|quant|qf)\.", ir), "something of tfl or quant is left"
    assert set(re.findall(r'= "?([a-z_]+)\.[a-z]', ir)) <= UPSTREAM_DIALECTS
    return ir


def functions(ir):
    """The functions' names, which come in the order of the subgraphs."""
    return re.findall(r"func\.func (?:private )?@([\w.]+)\(", ir)


def with_every_output(model):
    """The model as a schema.ModelT whose outputs are those of all its ops, in order."""
    table = builder.read(model)
    main = table.subgraphs[0]
    main.outputs = [int(tensor) for operator in main.operators for tensor in operator.outputs]
    table.signatureDefs = None
    return table


def count_differences(expected, actual):
    """How many elements differ in any bit."""
    assert (actual.shape, actual.itemsize) == (expected.shape, expected.itemsize)
    bits = f"u{expected.itemsize}"
    return int(np.count_nonzero(expected.view(bits) != actual.view(bits)))


def differences(names, expected, actual):
    """A line for each array that differs."""
    counts = [count_differences(*pair) for pair in zip(expected, actual, strict=True)]
    rows = zip(names, counts, expected, strict=True)
    return [f"{name}: {count} of {array.size} differ" for name, count, array in rows if count]
