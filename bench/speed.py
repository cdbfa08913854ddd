"""The time and memory that quantizing takes: against the peer and the I/O floor, and as models grow."""

import os
from collections.abc import Sequence
from pathlib import Path

import generated
import large_model
from processes import compare, seconds_of
from settings import Setup, Workload
from tables import duration, figure, megabytes, table


def _row(setup: Setup, workload: Workload, scheme: str) -> list[str]:
    job = setup.ours(workload.model, scheme)
    seconds_of(job)
    output_bytes = min(job.output.stat().st_size, workload.model.stat().st_size // 4 * 4)
    floor_job = setup.floor(workload.model, output_bytes, len(os.sched_getaffinity(0)))
    ours, floor, peer = compare([job, floor_job, setup.peer(workload.model, scheme)], setup.runs)
    return [
        f"{workload.name} ({megabytes(workload.model)} MB)",
        scheme,
        f"{duration(ours.seconds)}, {figure(ours.megabytes)} MB",
        f"{duration(peer.seconds)}, {figure(peer.megabytes)} MB",
        duration(floor.seconds),
        f"{figure(peer.seconds / ours.seconds)}x",
        f"{figure(ours.seconds / floor.seconds)}x",
    ]


def against_peer(setup: Setup, cases: Sequence[tuple[Workload, str]]) -> str:
    header = ["model", "scheme", "quantfold", "peer", "I/O floor", "peer / quantfold", "quantfold / floor"]
    return table(header, (_row(setup, workload, scheme) for workload, scheme in cases))


def _growth(setup: Setup, models: dict[str, Path], schemes: Sequence[str], runs: int) -> str:
    rows = []
    for scheme in schemes:
        small, large = compare([setup.ours(path, scheme, "--min-elements", "0") for path in models.values()], runs)
        costs = [f"{duration(cost.seconds)}, {figure(cost.megabytes)} MB" for cost in (small, large)]
        ratios = [large.seconds / small.seconds, large.megabytes / small.megabytes]
        rows.append([scheme, *costs, *(f"{figure(ratio)}x" for ratio in ratios)])
    for path in models.values():
        path.unlink()
    return table(["scheme", *models, "time", "memory"], rows)


def with_ops(setup: Setup, ops: int) -> str:
    models = {f"{count:,} ops": generated.many_ops(setup, count) for count in (ops // 10, ops)}
    return _growth(setup, models, ["dynamic-int8", "weight-int8"], setup.runs)


def with_size(setup: Setup, gigabytes: float) -> str:
    paths = [large_model.write(setup.scratch / f"{size}.tflite", size * 1e9) for size in (gigabytes / 10, gigabytes)]
    models = {f"{megabytes(path)} MB": path for path in paths}
    return _growth(setup, models, ["dynamic-int8", "float16", "dynamic-int4"], 1)
