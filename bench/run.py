#!/usr/bin/env python3
"""Measures quantfold against a peer and prints Markdown tables; docs/benchmarks.md explains them."""

import argparse
import os
import platform
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import int4
import rounding
import speed
import tables
import weight_schemes
from processes import JobError
from settings import Setup, Workload

ROOT = Path(__file__).resolve().parent.parent
TABLES = ["speed", "ops", "size", "gptq", "accuracy", "rounding", "int4", "chat"]
VECTORS = {"avx512_vnni": "AVX-512 VNNI", "avx_vnni": "AVX-VNNI", "avx512f": "AVX-512", "avx2": "AVX2"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("models", nargs="*", metavar="[NAME=]MODEL", help="float .tflite files; NAME defaults to the file's stem")
    add("--data", type=Path, default=Path(), help="folder of NAME.eval.npz, NAME.calib.npz and NAME.labels.npy")
    add("--peer", type=shlex.split, help="command, to which SCHEME IN OUT are added")
    add("--floor", type=shlex.split, help="command, to which IN OUT OUT_BYTES THREADS are added")
    add("--quantfold", type=Path, default=ROOT / "build/bin/quantfold", help="the program to measure")
    add("--tables", nargs="+", choices=TABLES, default=TABLES, help="those whose inputs are not given are left out")
    add("--docs", type=Path, help="folder of pages in which to replace the tables")
    add("--speed", nargs="+", default=[], metavar="NAME:SCHEME", help="rows of the speed table")
    add("--schemes", nargs="+", default=["dynamic-int8"], help="of the accuracy table")
    add("--rounding", nargs="+", default=[], metavar="NAME", help="models of the rounding table")
    add("--int4", nargs="+", default=[], metavar="NAME", help="models of the int4 and gptq tables")
    add("--int4-stats", action="store_true", help="add rows for --stats to the int4 table")
    add("--chat", type=Path, nargs=2, metavar=("BUNDLE", "TEXT"), help="a .litertlm file and its calibration text")
    add("--chat-scorer", type=shlex.split, help="command that prints the perplexity of the bundle at its {}")
    add("--runs", type=int, default=5, help="of each timed process")
    add("--samples", type=int, default=64, help="the most to score a model on")
    add("--seconds", type=float, default=2, help="of the float model's time, after which the accuracy table stops")
    add("--ops", type=int, default=100_000, help="of the larger generated chain")
    add("--gigabytes", type=float, default=5, help="of the larger generated file")
    return parser.parse_args()


def read_workloads(arguments: argparse.Namespace) -> dict[str, Workload]:
    workloads = {}
    for argument in arguments.models:
        name, _, path = argument.rpartition("=")
        name = name or Path(path).stem
        workloads[name] = Workload(name, Path(path), arguments.data)
    for name in [*arguments.int4, *arguments.rounding, *(case.partition(":")[0] for case in arguments.speed)]:
        if name not in workloads:
            sys.exit(f"error: no model is named '{name}'")
    return workloads


def plan(arguments: argparse.Namespace, setup: Setup) -> dict[str, Callable[[], str]]:
    """The tables that were asked for and have their inputs."""
    workloads = read_workloads(arguments)
    cases = [(workloads[name], scheme) for name, _, scheme in (case.partition(":") for case in arguments.speed)]
    makers: dict[str, Callable[[], str]] = {}
    if cases and arguments.peer and arguments.floor:
        makers["speed"] = lambda: speed.against_peer(setup, cases)
    makers["ops"] = lambda: speed.with_ops(setup, arguments.ops)
    makers["size"] = lambda: speed.with_size(setup, arguments.gigabytes)
    calibrated = [(workloads[name].model, workloads[name].file("calib.npz")) for name in arguments.int4]
    calibrated += [tuple(arguments.chat)] if arguments.chat else []
    if calibrated:
        makers["gptq"] = lambda: int4.gptq_cost(setup, calibrated)
    if workloads and arguments.peer:
        makers["accuracy"] = lambda: weight_schemes.against_peer(setup, list(workloads.values()), arguments.schemes)
    if arguments.rounding and arguments.peer:
        makers["rounding"] = lambda: rounding.gains(setup, [workloads[name] for name in arguments.rounding])
    if arguments.int4 and arguments.peer:
        makers["int4"] = lambda: int4.methods(setup, [workloads[name] for name in arguments.int4], arguments.int4_stats)
    if arguments.chat and arguments.chat_scorer:
        makers["chat"] = lambda: int4.chat(setup, arguments.chat[0], arguments.chat[1], arguments.chat_scorer)
    return {name: make for name, make in makers.items() if name in arguments.tables}


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    found = re.search(r"model name\s*: (.*)", cpu)
    vectors = next((f", with {name}" for flag, name in VECTORS.items() if flag in cpu.split()), "")
    return f"{len(os.sched_getaffinity(0))} cores of {found[1] if found else platform.machine()}{vectors}"


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        limits = arguments.runs, arguments.seconds, arguments.samples
        setup = Setup(arguments.quantfold, arguments.peer, arguments.floor, Path(scratch), *limits)
        for name, make in plan(arguments, setup).items():
            try:
                content = f"{make()}\nMeasured on {machine()}.\n"
            except JobError as error:
                sys.exit(f"error: {error}")
            print(f"## {name}\n\n{content}", flush=True)
            if arguments.docs:
                tables.update(arguments.docs, name, content)


if __name__ == "__main__":
    main()
