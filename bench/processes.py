"""Times whole processes and measures their memory."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    """A command that writes one file."""

    command: Sequence[str | Path]
    output: Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


class JobError(Exception):
    """A command failed; the message has the end of what it printed."""


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise JobError(f"{' '.join(map(str, command))}: exit status {done.returncode}\n{done.stderr[-800:]}")
    return done.stdout


def seconds_of(job: Job) -> float:
    job.output.unlink(missing_ok=True)  # Freeing the last run's pages is not this run's work.
    start = time.perf_counter()
    output_of(job.command)
    return time.perf_counter() - start


def megabytes_of(job: Job) -> float:
    """The peak resident memory. A child of Python inherits its peak, so GNU time stands between them."""
    with tempfile.NamedTemporaryFile("r") as report:
        output_of(["time", "--format=%M", f"--output={report.name}", *job.command])
        return int(report.read()) * 1024 / 1e6


def compare(jobs: Sequence[Job], runs: int) -> list[Cost]:
    """Median times of jobs that take turns, after a run of each that warms the page cache and gives the memory."""
    memory = [megabytes_of(job) for job in jobs]
    rounds = [[seconds_of(job) for job in jobs] for _ in range(runs)]
    return [Cost(statistics.median(times), size) for times, size in zip(zip(*rounds, strict=True), memory, strict=True)]


def _tree_kilobytes(pid: int) -> int:
    folder = Path(f"/proc/{pid}")
    try:
        lines = (folder / "smaps_rollup").read_text().splitlines()
        children = [int(child) for path in folder.glob("task/*/children") for child in path.read_text().split()]
    except OSError:  # It has just ended.
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) + sum(map(_tree_kilobytes, children))


def cost_with_children(job: Job) -> Cost:
    """One run of a long job. Its memory is the peak of the proportional set sizes of it and its workers, summed."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(job.command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _tree_kilobytes(process.pid))
            time.sleep(0.25)
    if process.returncode:
        raise JobError(f"{' '.join(map(str, job.command))}: exit status {process.returncode}")
    return Cost(time.perf_counter() - start, peak * 1024 / 1e6)
