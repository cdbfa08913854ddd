#!/usr/bin/env python3
"""Measures the accuracy and latency of integer models, ours and the peers'; docs/benchmarks.md has the tables."""

import argparse
import multiprocessing
import shlex
import sys
import tempfile
from pathlib import Path

import tables
from processes import JobError, output_of
from run import ROOT, machine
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
    add("--strict", action="store_true", help="leave no op float in our models")
    add("--table", help="the one to replace, if not the scheme's")
    add("--samples", type=int, default=500, help="the most to score a model on")
    add("--cache", type=Path, help="folder that keeps the peers' results and the statistics for the next run")
    add("--quantfold", type=Path, default=ROOT / "build/bin/quantfold", help="the program to measure")
    add("--docs", type=Path, help="folder of pages in which to replace the tables")
    return parser.parse_args()


def our_models(arguments: argparse.Namespace, workload: Workload, folder: Path) -> list[Path]:
    """With the defaults, and with plain min-max. A strict model needs some of the methods, so it has only the first."""
    stats = folder / f"{workload.name}.stats.json"
    if not stats.exists():
        output_of([arguments.quantfold, "calibrate", workload.model, workload.file("calib.npz"), "-o", stats])
    command = [arguments.quantfold, "quantize", workload.model, "--scheme", arguments.scheme, "--stats", stats]
    variants = {"strict": ["--strict"]} if arguments.strict else {"default": [], "plain": PLAIN}
    paths = [folder / f"{name}.tflite" for name in variants]
    for path, flags in zip(paths, variants.values(), strict=True):
        output_of([*command, "-o", path, *flags])
    return paths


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


def rows(arguments: argparse.Namespace, argument: str, folder: Path) -> tuple[list[str], list[str]]:
    """A model's row in our table, and in the peers'."""
    name, _, model = argument.rpartition("=")
    workload = Workload(name or Path(model).stem, Path(model), arguments.data)
    peers = [peer_model(arguments, peer, workload, folder) for peer in arguments.peer]
    default, *plain = our_models(arguments, workload, folder)
    paths = [result for result in peers if isinstance(result, Path)]
    original, ours, *others = score(workload, [default, *plain, *paths], arguments.samples)
    plain_scores, scores = others[: len(plain)], others[len(plain) :]
    cells: dict[Path | str, str] = {
        path: f"{scored.sqnr:.1f} ({tables.megabytes(path)})" for path, scored in zip(paths, scores, strict=True)
    }
    own = [
        f"{workload.name} ({original.samples})",
        f"{ours.sqnr:.1f}",
        *(f"{scored.sqnr:.1f}" for scored in plain_scores),
        tables.duration(ours.seconds),
        f"{ours.time_ratio:.2f}x",
        f"{tables.megabytes(default)} ({default.stat().st_size / workload.model.stat().st_size:.0%})",
    ]
    return own, [workload.name, *(cells.get(result, str(result)) for result in peers)]


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="quantfold-bench-") as scratch:
        folder = arguments.cache or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            own, of_peers = zip(*(rows(arguments, model, folder) for model in arguments.models), strict=True)
        except JobError as error:
            sys.exit(f"error: {error}")
    plain = [] if arguments.strict else ["with plain min-max"]
    header = ["model (samples)", "SQNR in dB", *plain, "latency", "latency / float", "MB (of float)"]
    table = arguments.table or arguments.scheme + ("-strict" if arguments.strict else "")
    contents = {table: f"{tables.table(header, own)}\nMeasured on {machine()}.\n"}
    if arguments.peer:
        names = [peer.partition("=")[0] for peer in arguments.peer]
        contents[f"{table}-peers"] = tables.table(["model", *names], of_peers)
    for name, content in contents.items():
        print(content)
        if arguments.docs:
            tables.update(arguments.docs, name, content)


if __name__ == "__main__":
    main()
