#!/usr/bin/env python3
"""Measures the way from samples to an int8 file, against peers and against plain float inference."""

import argparse
import os
import shlex
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import tables
from processes import Job, JobError, cost_with_children, seconds_of
from run import ROOT, machine
from tables import duration, figure


def inference_seconds(model: Path, samples: Path) -> float:
    """The float model on every sample, on all cores, not counting start-up, loading or reading."""
    interpreter = Interpreter(str(model), num_threads=len(os.sched_getaffinity(0)))
    interpreter.allocate_tensors()
    arrays, inputs = dict(np.load(samples)), interpreter.get_input_details()
    ports = interpreter.get_signature_runner().get_input_details() if interpreter.get_signature_list() else None
    ports = ports or {port["name"]: port for port in inputs}
    start = time.perf_counter()
    for values in zip(*(arrays[name] for name in ports), strict=True):
        for port, value in zip(ports.values(), values, strict=True):
            interpreter.set_tensor(port["index"], value.reshape(port["shape"]))
        interpreter.invoke()
    return time.perf_counter() - start


def our_job(arguments: argparse.Namespace, model: Path, samples: Path, output: Path) -> Job:
    return Job(
        [arguments.quantfold, "quantize", model, "-o", output, "--scheme", "int8", "--calibration", samples], output
    )


def peer_seconds(command: list[str], model: Path, samples: Path, output: Path) -> float:
    try:
        return seconds_of(Job([*command, "int8", model, output, samples], output))
    except JobError:
        return float("inf")


def speed_row(arguments: argparse.Namespace, model: Path, scratch: Path) -> list[str]:
    samples = arguments.data / f"{model.stem}.calib.npz"
    job = our_job(arguments, model, samples, scratch / "ours.tflite")
    seconds_of(job)  # Warms the page cache.
    rounds = [(seconds_of(job), inference_seconds(model, samples)) for _ in range(arguments.runs)]
    ours, inference = map(statistics.median, zip(*rounds, strict=True))
    peer = min(
        (peer_seconds(command, model, samples, scratch / "peer.tflite") for command in arguments.peer), default=np.inf
    )
    peer_cells = [duration(peer), f"{figure(peer / ours)}x"] if np.isfinite(peer) else ["none", ""]
    return [model.stem, duration(ours), duration(inference), f"{figure(ours / inference)}x", *peer_cells]


def memory_row(arguments: argparse.Namespace, model: Path, scratch: Path, repeats: int) -> list[str]:
    arrays = np.load(arguments.data / f"{model.stem}.calib.npz")
    repeated: dict[str, Any] = {name: np.concatenate([arrays[name]] * repeats) for name in arrays}
    np.savez(scratch / "samples.npz", **repeated)
    cost = cost_with_children(our_job(arguments, model, scratch / "samples.npz", scratch / "ours.tflite"))
    return [
        model.stem,
        f"{len(next(iter(arrays.values()))) * repeats:,}",
        f"{figure(cost.megabytes)} MB",
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, default=Path(), help="folder with NAME.calib.npz for each model NAME.tflite")
    add("--speed", type=Path, nargs="+", default=[], metavar="MODEL", help="rows of the speed table")
    add("--memory", type=Path, nargs="+", default=[], metavar="MODEL", help="rows of the memory table")
    add("--growth", type=Path, nargs="+", default=[], metavar="MODEL", help="the same, also with ten times the samples")
    add(
        "--peer",
        type=shlex.split,
        action="append",
        default=[],
        help="command, to which SCHEME IN OUT SAMPLES are added",
    )
    add("--quantfold", type=Path, default=ROOT / "build/bin/quantfold", help="the program to measure")
    add("--runs", type=int, default=5, help="of quantfold and of inference; a peer runs once")
    add("--docs", type=Path, help="folder of pages in which to replace the tables")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cases = [(model, n) for model in arguments.growth for n in (1, 10)] + [(model, 1) for model in arguments.memory]
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        try:
            speed = [speed_row(arguments, model, Path(scratch)) for model in arguments.speed]
            memory = [memory_row(arguments, model, Path(scratch), repeats) for model, repeats in cases]
        except JobError as error:
            sys.exit(f"error: {error}")
    speed_header = ["model", "quantfold", "float inference", "quantfold / inference", "peer", "peer / quantfold"]
    memory_header = ["model", "samples", "peak memory, with workers"]
    for name, header, rows in (
        ("calibration-speed", speed_header, speed),
        ("calibration-memory", memory_header, memory),
    ):
        if not rows:
            continue
        content = f"{tables.table(header, rows)}\nMeasured on {machine()}.\n"
        print(f"## {name}\n\n{content}")
        if arguments.docs:
            tables.update(arguments.docs, name, content)


if __name__ == "__main__":
    main()
