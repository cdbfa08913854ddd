"""Each op that has an integer kernel in the LiteRT target is quantized under --strict, and run in all kernel sets."""

import re
from pathlib import Path

import pytest

from e2e.passes.static.one_op_models import MODELS, Sampled
from e2e.passes.static.quantizing import Quantized
from support import builder, litert

TABLE = (Path(__file__).resolve().parents[4] / "lib" / "targets" / "litert.c").read_text()
ROWS = dict(re.findall(r'\{"tfl\.(\w+)",\s+\.traits = (BOTH|QF_INT8\b|QF_INT16)', TABLE))
WIDTHS = {"int8": ("BOTH", "QF_INT8"), "int16x8": ("BOTH", "QF_INT16")}
FLOOR_DB = {"int8": 28, "int16x8": 36}
# LiteRT's reference set has no ELU of any type, and its SUM reads signed integers as uint8.
NOT_IN_REFERENCE_SET = {"elu", "sum"}


class Batch:
    """Ops side by side in one model, each with its own inputs, since a process for each would take minutes."""

    def __init__(self, quantfold, folder, names, scheme):
        ops, self.outputs = Sampled(), {}
        for name in names:
            first = len(ops.graph.table.outputs)
            MODELS[name](ops)
            self.outputs[name] = slice(first, len(ops.graph.table.outputs))
        self.result = Quantized(quantfold, folder, ops, "--strict", scheme=scheme)
        kernel_sets = set(litert.KERNELS) - ({"reference"} if NOT_IN_REFERENCE_SET & set(names) else set())
        self.sqnrs = {kernels: self.result.sqnrs(kernels) for kernels in kernel_sets}

    def types(self, name):
        """Of the operands and results of the op."""
        table = self.result.table
        graph = table.subgraphs[0]
        (op,) = (op for op in graph.operators if builder.op_name(table, op) == name.upper())
        return {builder.type_name(graph.tensors[i]) for i in [*op.inputs, *op.outputs] if i >= 0}


@pytest.fixture(scope="module")
def batches(quantfold, tmp_path_factory):
    found = {}
    for scheme, widths in WIDTHS.items():
        rows = {name for name in ROWS if ROWS[name] in widths}
        for names in filter(None, (rows - NOT_IN_REFERENCE_SET, rows & NOT_IN_REFERENCE_SET)):
            batch = Batch(quantfold, tmp_path_factory.mktemp(scheme), sorted(names), scheme)
            found |= {(name, scheme): batch for name in names}
    return found


def test_every_row_has_a_model():
    assert len(ROWS) == len(re.findall(r"\.traits = [^}]*\b(BOTH|QF_INT8|QF_INT16)\b", TABLE))
    assert set(ROWS) == set(MODELS)


@pytest.mark.parametrize(("name", "scheme"), [(n, s) for s in WIDTHS for n in ROWS if ROWS[n] in WIDTHS[s]])
def test_row(batches, name, scheme):
    batch = batches[name, scheme]
    assert "FLOAT32" not in batch.types(name)
    assert {"int8": "INT8", "int16x8": "INT16"}[scheme] in batch.types(name)
    for kernels, sqnrs in batch.sqnrs.items():
        assert min(sqnrs[batch.outputs[name]]) >= FLOOR_DB[scheme], kernels
