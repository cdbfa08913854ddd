#!/usr/bin/env python3
"""Lowers an integer model, and compares every op's output with that of LiteRT's reference kernels.

It compiles for baseline x86-64, AVX2 and AVX-512, and runs those that this CPU has. It fails if a bit differs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from support import builder, compiled, iree_runner, litert, lowered


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .tflite file")
    parser.add_argument(
        "samples", type=Path, nargs="?", help="an .npz with an array for each input, in order (default: random)"
    )
    parser.add_argument("--count", type=int, default=2, help="how many samples to run")
    parser.add_argument("--iree", action="store_true", help="run IREE too")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    return parser.parse_args()


def read_samples(model, path, count):
    samples = [litert.random_inputs(model, seed) for seed in range(count)]
    if path is None:
        return samples
    arrays = list(np.load(path).values())
    return [
        [array[i].reshape(like.shape) for array, like in zip(arrays, samples[0], strict=True)] for i in range(count)
    ]


def programs(ir, directory, with_iree):
    """Each back end's name and its program, or None if this CPU cannot run it."""
    llvm_bin = compiled.tool("llvm-config-22", "--bindir").strip()
    llvm_ir = compiled.to_llvm(llvm_bin, ir)
    for cpu in compiled.CPUS:
        library = compiled.to_library(llvm_bin, llvm_ir, directory, cpu, unroll=True)
        yield cpu, compiled.Library(library, ir) if compiled.can_run(cpu) else None
    if with_iree:
        yield "iree", iree_runner.build(ir)


def main():
    arguments = parse_arguments()
    model = lowered.with_every_output(arguments.model)
    names = [f"op {i} ({name})" for i, name in enumerate(builder.op_names(model))]
    samples = read_samples(model, arguments.samples, arguments.count)
    runs = [(inputs, litert.run(model, inputs, "reference")) for inputs in samples]
    total, failed = sum(array.size for _, expected in runs for array in expected), False
    with tempfile.TemporaryDirectory() as directory:
        ir = lowered.lower(arguments.build / "bin", model, directory)
        function = lowered.functions(ir)[0]
        for backend, program in programs(ir, directory, arguments.iree):
            if program is None:
                print(f"{backend}: compiled; this CPU cannot run it", flush=True)
                continue
            lines = [
                line for x, expected in runs for line in lowered.differences(names, expected, program.run(function, x))
            ]
            print(
                f"{backend}:", "\n  ".join(lines) or f"all {total:,} values of {len(names)} ops are equal", flush=True
            )
            failed |= bool(lines)
    return failed


if __name__ == "__main__":
    sys.exit(main())
