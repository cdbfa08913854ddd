"""Seeded random graphs under random mixes of schemes: the result runs, is accurate, and converts nothing twice."""

import json

import numpy as np
import pytest

from e2e.passes.static.one_op_models import Sampled
from e2e.passes.static.quantizing import Quantized
from support import builder

ROW = [2, 8]
UNARY = ["ABS", "RELU", "TANH", "LOGISTIC", "GELU", "HARD_SWISH", "NEG", "RELU6"]
BINARY = ["ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM"]
SCHEMES = ["int8", "int8", "int16x8", "weight-int8", "float"]


def random_op(m, values):
    def pick():
        return m.weights(*ROW, size=1) if m.rng.random() < 0.1 else values[-int(m.rng.integers(1, len(values) + 1))]

    def op(name, *inputs, shape=ROW, **fields):
        return m.graph.op(name, list(inputs), m.graph.tensor(shape), **fields)

    x = values[-1]
    makers = [
        lambda: op(m.rng.choice(UNARY), x),
        lambda: op(m.rng.choice(BINARY), pick(), x),
        lambda: op("FULLY_CONNECTED", x, m.weights(8, 8), m.weights(8) if m.rng.random() < 0.7 else None),
        lambda: op("FULLY_CONNECTED", x, op("TILE", pick(), m.ints([4, 1]), shape=[8, 8]), None),
        lambda: op("RESHAPE", x, m.ints(ROW)),
        lambda: op("SOFTMAX", x, beta=1.0),
        lambda: op("SELECT_V2", m.flags(ROW), x, pick()),
        lambda: op("SLICE", op("CONCATENATION", x, pick(), shape=[4, 8]), m.ints([1, 0]), m.ints(ROW)),
        lambda: op("ADD", x, op("MEAN", pick(), m.ints([1]), shape=[2, 1], keepDims=True)),
    ]
    return m.rng.choice(makers)()


def random_model(seed, chains=12):
    m = Sampled()
    m.rng = np.random.default_rng(seed)
    for _ in range(chains):
        values = [m.real(ROW)]
        for _ in range(6):
            values.append(random_op(m, values))
        # The input in the sum keeps a chain that has died from making the ratio meaningless.
        m.op("ADD", [values[-1], values[0]], ROW)
    return m


def conversions_of_conversions(table):
    """Quantize ops that read another one's result, directly or dequantized."""
    graph, rounded, found = table.subgraphs[0], set(), []
    for op in graph.operators:
        name = builder.op_name(table, op)
        if name == "QUANTIZE" and op.inputs[0] in rounded:
            found.append(graph.tensors[op.outputs[0]].name)
        if name == "QUANTIZE" or (name == "DEQUANTIZE" and op.inputs[0] in rounded):
            rounded.add(op.outputs[0])
    return found


def quantize_random(quantfold, folder, seed):
    m = random_model(seed)
    tensors = [op.outputs[0] for op in m.graph.table.operators]
    rules = [{"tensor": i, "scheme": m.rng.choice(SCHEMES), "min_elements": 0} for i in tensors] if seed % 2 else []
    recipe = {"format": "quantfold-recipe", "version": 1, "default": {"scheme": "int8"}, "rules": rules}
    (folder / "recipe.json").write_text(json.dumps(recipe))
    return Quantized(quantfold, folder, m, "--recipe", folder / "recipe.json", scheme=None)


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs(quantfold, tmp_path, seed):
    result = quantize_random(quantfold, tmp_path, seed)
    assert result.worst_sqnr() >= 20
    assert not conversions_of_conversions(result.table)
