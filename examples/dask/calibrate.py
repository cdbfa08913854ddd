"""Calibrates on a Dask cluster, with a task for each file of samples, and merges the statistics.

usage: python calibrate.py MODEL STATS FILE... [--scheduler ADDRESS]

Every worker needs the quantfold package, and must be able to read the files. Without a scheduler, this starts two
workers on this machine.
"""

# Dask's client has no type annotations.
# mypy: allow-untyped-calls

import argparse
from pathlib import Path

from dask.distributed import Client

import quantfold

# Statistics to a merge, so that no worker has to hold those of all files.
FAN_IN = 8


def calibrate_file(path: Path, model: bytes) -> quantfold.Statistics:
    # Any generator of samples can stand in for the path. Dask runs a task on each core, so one thread is enough.
    return quantfold.calibrate(model, path, threads=1)


def calibrate(client: Client, model: bytes, files: list[Path]) -> quantfold.Statistics:
    parts = client.map(calibrate_file, files, model=client.scatter(model, broadcast=True))
    while len(parts) > 1:
        parts = [
            client.submit(quantfold.Statistics.merge, *parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)
        ]
    statistics: quantfold.Statistics = parts[0].result()
    return statistics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("stats", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--scheduler")
    arguments = parser.parse_args()
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local) as client:
        files = [path.resolve() for path in arguments.files]
        calibrate(client, arguments.model.read_bytes(), files).save(arguments.stats)


if __name__ == "__main__":
    main()
