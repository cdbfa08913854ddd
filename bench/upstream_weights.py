#!/usr/bin/env python3
"""Times float models in IREE, on one thread, with and without qf-quantize-weights."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import iree.compiler
import iree.runtime
import numpy as np
from ai_edge_litert.interpreter import OpResolverType

import tables
from compiler import arrays, load
from kernels import best_seconds
from processes import JobError, output_of
from run import ROOT, machine

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


def row(tools: Path, model: Path, runs: int, scratch: Path) -> list[str]:
    """The model reaches linalg through qf-lower-to-linalg."""
    imported, lowered, quantized = (scratch / f"{name}.mlir" for name in ("imported", "lowered", "quantized"))
    output_of([tools / "quantfold", "import", model, "-o", imported])
    output_of([tools / "quantfold-opt", imported, "-qf-fix-batch", "-qf-lower-to-linalg", "-o", lowered])
    output_of([tools / "quantfold-opt", lowered, "-qf-quantize-weights", "-o", quantized])
    runtime = load(model, OpResolverType.AUTO)
    inputs = arrays(runtime, runtime.get_input_details())
    files = [iree.compiler.compile_file(str(path), extra_args=FLAGS) for path in (lowered, quantized)]

    def call_of(file: bytes) -> Callable[[], iree.runtime.DeviceArray]:
        module = iree.runtime.load_vm_flatbuffer(file, driver="local-sync")
        return lambda: module.main(*inputs)

    calls = [call_of(file) for file in files]
    exact, rounded = (np.array(call().to_host(), np.float64) for call in calls)
    before, after = best_seconds(calls, runs)
    return [
        model.stem,
        tables.duration(before),
        f"{tables.duration(after)} ({after / before:.2f}x)",
        f"{len(files[1]) / len(files[0]):.0%}",
        f"{10 * np.log10(np.sum(exact**2) / np.sum((exact - rounded) ** 2)):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL", help="float .tflite files with one output")
    add("--runs", type=int, default=5, help="of each model")
    add("--tools", type=Path, default=ROOT / "build/bin", help="folder of the programs to measure")
    add("--docs", type=Path, help="folder of pages in which to replace the table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        rows = [row(arguments.tools, model, arguments.runs, Path(scratch)) for model in arguments.models]
    header = ["model", "float", "int8 weights", "size", "SQNR in dB, on random input"]
    content = f"{tables.table(header, rows)}\nMeasured on {machine()}.\n"
    print(content, end="")
    if arguments.docs:
        tables.update(arguments.docs, "iree", content)


if __name__ == "__main__":
    try:
        main()
    except JobError as error:
        sys.exit(f"error: {error}")
