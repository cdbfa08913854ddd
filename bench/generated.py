"""Makes models of any length, by writing MLIR and exporting it."""

from pathlib import Path

import numpy as np

from processes import output_of
from settings import Setup

_OPTIONS = '<{fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"}>'


def _chain(setup: Setup, name: str, width: int, weights: list[str]) -> Path:
    """A fully connected op and a tanh for each weight, which is the content of a `dense<...>`."""
    row, matrix = f"tensor<1x{width}xf32>", f"tensor<{width}x{width}xf32>"
    lines = [f"func.func @main(%x0: {row}) -> {row} {{", '%none = "tfl.no_value"() <{value}> : () -> none']
    for i, weight in enumerate(weights):
        lines += [
            f'%w{i} = "tfl.pseudo_const"() <{{value = dense<{weight}> : {matrix}}}> : () -> {matrix}',
            f'%y{i} = "tfl.fully_connected"(%x{i}, %w{i}, %none) {_OPTIONS} : ({row}, {matrix}, none) -> {row}',
            f'%x{i + 1} = "tfl.tanh"(%y{i}) : ({row}) -> {row}',
        ]
    source, model = setup.scratch / f"{name}.mlir", setup.scratch / f"{name}.tflite"
    source.write_text("\n".join([*lines, f"return %x{len(weights)} : {row}", "}"]))
    output_of([setup.quantfold, "export", source, "-o", model])
    return model


def many_ops(setup: Setup, ops: int) -> Path:
    matrices = np.random.default_rng(0).standard_normal((ops // 2, 8, 8), np.float32)
    return _chain(setup, f"ops{ops}", 8, [f'"0x{matrix.tobytes().hex()}"' for matrix in matrices])
