#!/usr/bin/env python3
"""Times models that quantfold-compile has compiled beside XNNPACK, on one thread: whole, or layer by layer."""

import argparse
import copy
import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

import tables
from kernels import best_seconds
from processes import JobError, output_of
from run import ROOT, machine

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if not name.startswith("_")}


@dataclass(frozen=True)
class Compiled:
    run: Callable[[], object]
    outputs: list[NDArray[Any]]
    compile_seconds: float


def load(model: Path, kernels: OpResolverType) -> Interpreter:
    """With the same inputs each time: random ones, but ones where they may be indices or masks."""
    runtime = Interpreter(model_path=str(model), num_threads=1, experimental_op_resolver_type=kernels)
    runtime.allocate_tensors()
    rng = np.random.default_rng(0)
    for port in runtime.get_input_details():
        dtype, shape = np.dtype(port["dtype"]), port["shape"]
        values = rng.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        if dtype.kind in "iu" and dtype.itemsize <= 2:
            values = rng.uniform(np.iinfo(dtype).min, np.iinfo(dtype).max, shape)
        runtime.set_tensor(port["index"], np.asarray(values, dtype))
    return runtime


def arrays(runtime: Interpreter, ports: list[dict[str, Any]]) -> list[NDArray[Any]]:
    return [runtime.get_tensor(port["index"]) for port in ports]


def compile_for(compiler: Path, model: Path, cpu: str, runtime: Interpreter, scratch: Path) -> Compiled:
    """A call that has the runtime's inputs."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    start = os.times()
    output_of([compiler, model, "-o", folder / "net.o", "--cpu", cpu])
    seconds = sum(os.times()[2:4]) - sum(start[2:4])
    output_of(["cc", "-shared", folder / "net.o", "-o", folder / "net.so", "-lm"])
    function = ctypes.CDLL(str(folder / "net.so")).net_run
    arena = np.zeros(int(re.findall(r"NET_ARENA_BYTES (\d+)", (folder / "net.h").read_text())[0]) + 64, np.uint8)
    outputs = [np.zeros(port["shape"], port["dtype"]) for port in runtime.get_output_details()]
    operands = [*arrays(runtime, runtime.get_input_details()), *outputs, arena[-arena.ctypes.data % 64 :]]
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in operands]  # Each keeps its array.
    return Compiled(lambda: function(*pointers), outputs, seconds)


def measure(arguments: argparse.Namespace, model: Path, scratch: Path) -> tuple[list[str], list[Compiled]]:
    """Cells with XNNPACK's time, and with ours for each CPU."""
    runtime = load(model, OpResolverType.AUTO)
    programs = [compile_for(arguments.compiler, model, cpu, runtime, scratch) for cpu in arguments.cpu]
    # Each runs twice in a row, so that it is also timed with its weights in the caches.
    calls = [call for call in (runtime.invoke, *(program.run for program in programs)) for _ in range(2)]
    theirs, *ours = np.reshape(best_seconds(calls, arguments.runs), (-1, 2)).min(axis=1)
    cells = [f"{tables.duration(seconds)} ({seconds / theirs:.2f}x)" for seconds in ours]
    return [tables.duration(theirs), *cells], programs


def model_row(arguments: argparse.Namespace, model: Path, scratch: Path) -> list[str]:
    cells, programs = measure(arguments, model, scratch)
    reference = load(model, OpResolverType.BUILTIN_REF)
    reference.invoke()
    expected = arrays(reference, reference.get_output_details())
    wrong = sum(int((got != wanted).sum()) for p in programs for got, wanted in zip(p.outputs, expected, strict=True))
    return [model.stem, *cells, str(wrong), tables.duration(max(program.compile_seconds for program in programs))]


def layers_of(model: Path) -> Iterator[tuple[str, bytes]]:
    """A description of each op of the first subgraph, and a model of that op alone."""
    whole = schema.ModelT.InitFromPackedBuf(model.read_bytes(), 0)
    for operator in whole.subgraphs[0].operators:
        op, graph, part = copy.copy(operator), schema.SubGraphT(), schema.ModelT(version=3)
        used = list(dict.fromkeys(int(index) for index in (*op.inputs, *op.outputs) if index >= 0))
        op.inputs, op.outputs = ([used.index(i) if i >= 0 else -1 for i in side] for side in (op.inputs, op.outputs))
        graph.tensors = [copy.copy(whole.subgraphs[0].tensors[index]) for index in used]
        part.buffers = [schema.BufferT(), *(whole.buffers[tensor.buffer] for tensor in graph.tensors)]
        for position, tensor in enumerate(graph.tensors):
            tensor.buffer = 1 + position
        graph.inputs = [i for i in dict.fromkeys(op.inputs) if i >= 0 and part.buffers[1 + i].data is None]
        graph.operators, graph.outputs, part.subgraphs = [op], op.outputs, [graph]
        code = whole.operatorCodes[op.opcodeIndex]
        part.operatorCodes, op.opcodeIndex = [code], 0
        shapes = ["x".join(map(str, graph.tensors[i].shape)) for i in (*op.inputs[:2], op.outputs[0]) if i >= 0]
        name = OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        output = flatbuffers.Builder(1024)
        output.Finish(part.Pack(output), b"TFL3")
        if graph.inputs:
            yield f"{name} {', '.join(shapes[:-1])} to {shapes[-1]}", bytes(output.Output())


def layer_rows(arguments: argparse.Namespace, model: Path, scratch: Path) -> Iterator[list[str]]:
    for name, content in dict(layers_of(model)).items():
        if re.search(arguments.layers, name):
            (scratch / "layer.tflite").write_bytes(content)
            yield [name, *measure(arguments, scratch / "layer.tflite", scratch)[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL", help="quantized .tflite files")
    add("--cpu", nargs="+", default=["native"], help="to compile for; this machine must be able to run each")
    add("--layers", nargs="?", const=".", metavar="REGEX", help="time each distinct op alone, or those that match")
    add("--runs", type=int, default=20, help="of each model")
    add("--compiler", type=Path, default=ROOT / "build/bin/quantfold-compile", help="the program to measure")
    add("--docs", type=Path, help="folder of pages in which to replace the table of whole models")
    arguments = parser.parse_args()
    times = ["XNNPACK", *(f"`--cpu {cpu}`" for cpu in arguments.cpu)]
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        if arguments.layers:
            for model in arguments.models:
                print(tables.table([model.stem, *times], layer_rows(arguments, model, Path(scratch))))
            return
        rows = [model_row(arguments, model, Path(scratch)) for model in arguments.models]
    content = f"{tables.table(['model', *times, 'outputs that differ', 'compiling'], rows)}\nMeasured on {machine()}.\n"
    print(content, end="")
    if arguments.docs:
        tables.update(arguments.docs, "compiler", content)


if __name__ == "__main__":
    try:
        main()
    except JobError as error:
        sys.exit(f"error: {error}")
