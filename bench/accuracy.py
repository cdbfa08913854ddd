#!/usr/bin/env python3
"""Measures the accuracy of integer models, ours beside the peers'; docs/benchmarks.md has the table."""

import argparse
import multiprocessing
import shlex
import sys
import tempfile
from pathlib import Path

import tables
from processes import JobError, output_of
from run import ROOT
from scoring import score
from settings import Workload

PLAIN = ["--range-method", "min-max", "--without", "all"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("models", nargs="+", metavar="[NAME=]MODEL", help="float .tflite files; NAME defaults to the file's stem")
    add("--data", type=Path, default=Path(), help="folder of NAME.calib.npz and NAME.eval.npz")
    add("--peer", action="append", default=[], metavar="NAME=COMMAND", help="SCHEME IN OUT SAMPLES are added to it")
    add("--scheme", choices=["int8", "int16x8"], default="int8", help="of every quantizer")
    add("--samples", type=int, default=500, help="the most to score a model on")
    add("--cache", type=Path, help="folder that keeps the peers' results and the statistics for the next run")
    add("--quantfold", type=Path, default=ROOT / "build/bin/quantfold", help="the program to measure")
    add("--docs", type=Path, help="folder of pages in which to replace the table")
    return parser.parse_args()


def our_models(arguments: argparse.Namespace, workload: Workload, folder: Path) -> list[Path]:
    """With the defaults, and with plain min-max."""
    stats = folder / f"{workload.name}.stats.json"
    if not stats.exists():
        output_of([arguments.quantfold, "calibrate", workload.model, workload.file("calib.npz"), "-o", stats])
    command = [arguments.quantfold, "quantize", workload.model, "--scheme", arguments.scheme, "--stats", stats]
    variants = {folder / "default.tflite": [], folder / "plain.tflite": PLAIN}
    for path, flags in variants.items():
        output_of([*command, "-o", path, *flags])
    return list(variants)


def runs(workload: Workload, path: Path) -> bool:
    """Tried in another process, since a bad model can abort the interpreter."""
    process = multiprocessing.get_context("spawn").Process(target=score, args=(workload, [path], 1))
    process.start()
    process.join()
    return process.exitcode == 0


def peer_model(arguments: argparse.Namespace, peer: str, workload: Workload, folder: Path) -> Path | str:
    """The peer's result, or why there is none to score."""
    name, _, command = peer.partition("=")
    path = folder / f"{workload.name}.{name}.{arguments.scheme}.tflite"
    log = path.with_suffix(".log")
    if not log.exists():
        try:
            log.write_text(
                output_of([*shlex.split(command), arguments.scheme, workload.model, path, workload.file("calib.npz")])
            )
        except JobError as error:
            path.unlink(missing_ok=True)
            log.write_text(str(error))
    if not path.exists():
        return "fails"
    return path if runs(workload, path) else "does not run"


def row(arguments: argparse.Namespace, argument: str, folder: Path) -> list[str]:
    name, _, model = argument.rpartition("=")
    workload = Workload(name or Path(model).stem, Path(model), arguments.data)
    peers = [peer_model(arguments, peer, workload, folder) for peer in arguments.peer]
    results = [*our_models(arguments, workload, folder), *peers]
    paths = [result for result in results if isinstance(result, Path)]
    original, *scores = score(workload, paths, arguments.samples)
    cells: dict[Path | str, str] = {
        path: f"{scored.sqnr:.1f} ({tables.megabytes(path)})" for path, scored in zip(paths, scores, strict=True)
    }
    return [workload.name, str(original.samples), *(cells.get(result, str(result)) for result in results)]


def main() -> None:
    arguments = parse_arguments()
    header = [
        "model",
        "samples",
        "quantfold",
        "quantfold, plain min-max",
        *(p.partition("=")[0] for p in arguments.peer),
    ]
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        folder = arguments.cache or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            content = tables.table(header, [row(arguments, model, folder) for model in arguments.models])
        except JobError as error:
            sys.exit(f"error: {error}")
    print(content, end="")
    if arguments.docs:
        tables.update(arguments.docs, arguments.scheme, content)


if __name__ == "__main__":
    main()
