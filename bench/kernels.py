#!/usr/bin/env python3
"""Times the int8 kernel of each op without weights against the float one between a DEQUANTIZE and a QUANTIZE.

Those that take 1.5 times as long or more are marked SLOW in lib/targets/litert.c; docs/benchmarks.md has the table.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import tables
from kernel_cases import CASES, Case, module
from processes import output_of
from run import ROOT, machine

# The ratios from which a row of the table starts. Below 1.5, shapes and caches decide the winner.
BANDS = {"over 10": 10, "1.5 to 10": 1.5, "0.8 to 1.5": 0.8, "under 0.8": 0}


def load(quantfold: Path, case: Case, folder: Path, *, in_float: bool) -> Interpreter:
    source, model = folder / "op.mlir", folder / "op.tflite"
    source.write_text(module(case, in_float=in_float))
    output_of([quantfold, "export", source, "-o", model])
    runtime = Interpreter(model_content=model.read_bytes(), num_threads=1)
    runtime.allocate_tensors()
    rng = np.random.default_rng(0)
    for port in runtime.get_input_details():
        # No real value is zero, which RSQRT and DIV refuse; 0 and 1 serve as flags and as indices.
        low, high = (-120, 120) if port["dtype"] == np.int8 else (0, 2)
        runtime.set_tensor(port["index"], np.asarray(rng.integers(low, high, port["shape"]), port["dtype"]))
    return runtime


def best_seconds(calls: Sequence[Callable[[], object]], runs: int) -> list[float]:
    """The models take turns, and whatever else the machine does can only add time."""

    def seconds(call: Callable[[], object]) -> float:
        start = time.thread_time()
        call()
        return time.thread_time() - start

    return list(np.min([[seconds(call) for call in calls] for _ in range(runs)], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--runs", type=int, default=30, help="of each model")
    parser.add_argument("--quantfold", type=Path, default=ROOT / "build/bin/quantfold", help="writes the models")
    parser.add_argument("--docs", type=Path, help="folder of pages in which to replace the table")
    arguments = parser.parse_args()
    bands: dict[str, list[str]] = {band: [] for band in BANDS}
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        for case in sorted(CASES, key=lambda case: case.op):
            runtimes = [load(arguments.quantfold, case, Path(scratch), in_float=form) for form in (False, True)]
            integer, converted = best_seconds([runtime.invoke for runtime in runtimes], arguments.runs)
            name = case.op.upper() + (f" ({case.variant})" if case.variant else "")
            print(
                f"{name}: {integer * 1e6:.0f} us in int8, {converted * 1e6:.0f} us in float, {integer / converted:.2f}x"
            )
            bands[next(band for band, least in BANDS.items() if integer / converted >= least)].append(name)
    rows = [[band, ", ".join(names)] for band, names in bands.items() if names]
    content = f"{tables.table(['int8 time / float time', 'ops'], rows)}\nMeasured on {machine()}.\n"
    print(content, end="")
    if arguments.docs:
        tables.update(arguments.docs, "kernels", content)


if __name__ == "__main__":
    main()
