"""Writes a float model of any size, with its weights after the flatbuffer, without holding it in memory."""

import argparse
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

WIDTH = 2048
MATRIX_BYTES = 4 * WIDTH * WIDTH


def _tables(layers: int, first_offset: int) -> bytes:
    """A chain of fully connected ops. Tensor 2i is the input of layer i, and tensor 2i + 1 its weights."""
    graph = schema.SubGraphT(name="main", tensors=[], operators=[], inputs=[0], outputs=[2 * layers])
    buffers: list[Any] = [schema.BufferT()]
    for i in range(layers):
        buffers.append(schema.BufferT(offset=first_offset + i * MATRIX_BYTES, size=MATRIX_BYTES))
        graph.tensors.append(schema.TensorT(name=f"x{i}", shape=[1, WIDTH]))
        graph.tensors.append(schema.TensorT(name=f"w{i}", shape=[WIDTH, WIDTH], buffer=i + 1))
        graph.operators.append(
            schema.OperatorT(
                inputs=[2 * i, 2 * i + 1, -1],
                outputs=[2 * i + 2],
                builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
                builtinOptions=schema.FullyConnectedOptionsT(),
            )
        )
    graph.tensors.append(schema.TensorT(name="y", shape=[1, WIDTH]))
    op = schema.BuiltinOperator.FULLY_CONNECTED
    codes = [schema.OperatorCodeT(deprecatedBuiltinCode=op, builtinCode=op)]
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def write(path: Path, size: float) -> Path:
    """Each matrix is another window on one random sequence, scaled so that activations keep their size."""
    layers = max(round(size / MATRIX_BYTES), 1)
    first_offset = (len(_tables(layers, 2)) + 15) // 16 * 16
    values = np.random.default_rng(0).standard_normal(WIDTH * WIDTH + layers, np.float32) / np.float32(WIDTH**0.5)
    with path.open("wb") as file:
        file.write(_tables(layers, first_offset).ljust(first_offset, b"\0"))
        for i in range(layers):
            file.write(values[i : i + WIDTH * WIDTH].data)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--gigabytes", type=float, default=5)
    arguments = parser.parse_args()
    write(arguments.output, arguments.gigabytes * 1e9)
