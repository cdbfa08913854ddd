"""The summary counts each op that computes with floats in the file, whatever left it so."""

import json

import numpy as np
import pytest

from e2e.passes.static.one_op_models import IMAGE, MODELS, Sampled
from e2e.passes.static.quantizing import Quantized
from support import builder


@pytest.mark.parametrize("flags", [[], ["--skip-op", "CONV_2D"], ["--skip-op", "SIN", "--io-type", "int8"]])
def test_the_count_is_that_of_the_file(quantfold, tmp_path, flags):
    m = Sampled()
    for name in ("conv_2d", "fully_connected", "embedding_lookup"):
        MODELS[name](m)
    m.op("SIN", [m.real()], IMAGE)
    m.op("CAST", [m.graph.op("CAST", [m.real()], m.graph.tensor(IMAGE, np.float16))], IMAGE)
    result = Quantized(quantfold, tmp_path, m, "--threads", 1, *flags)
    graph = result.table.subgraphs[0]
    in_file = [
        f"tfl.{name.lower()}"
        for op, name in zip(graph.operators, builder.op_names(result.table), strict=True)
        if "QUANTIZE" not in name and "FLOAT" in builder.type_name(graph.tensors[op.outputs[0]])
    ]
    report = json.loads(result.done.stdout)
    assert sorted(d["op"] for d in report["decisions"] if d["kind"] == "op_float") == sorted(in_file)
    assert report["ops_float"] == len(in_file) >= 3
