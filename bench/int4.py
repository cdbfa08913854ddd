"""What each int4 method gains, on models and on a chat bundle, and what GPTQ costs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from processes import cost_with_children, output_of, seconds_of
from scoring import next_tokens, score
from settings import Setup, Workload
from tables import duration, figure, megabytes, table

SCHEME = "dynamic-int4"


def _rows(setup: Setup, workload: Workload, with_statistics: bool) -> Iterator[list[str]]:
    model, samples = workload.model, workload.file("calib.npz")
    jobs = {"peer": setup.peer(model, SCHEME), "no samples": setup.ours(model, SCHEME)}
    if with_statistics:
        statistics = setup.scratch / "statistics"
        output_of([setup.quantfold, "calibrate", model, samples, "-o", statistics])
        jobs["`--stats`"] = setup.ours(model, SCHEME, "--stats", statistics, label="weighted")
    jobs["`--calibration`"] = setup.ours(model, SCHEME, "--calibration", samples, label="gptq")
    if next_tokens(workload) is not None:
        jobs["`--self-calibrate`"] = setup.ours(model, SCHEME, "--self-calibrate", label="self")
    for job in jobs.values():
        seconds_of(job)

    base, *scores = score(workload, [job.output for job in jobs.values()], setup.samples)
    perplexities = [f"{each.perplexity:.2f}" if each.perplexity else "" for each in (base, *scores)]
    yield [f"{workload.name} ({base.samples})", "float", megabytes(model), "", perplexities[0], ""]
    for (method, job), each, perplexity in zip(jobs.items(), scores, perplexities[1:], strict=True):
        speed = f"{each.time_ratio / scores[0].time_ratio:.2f}x"
        yield ["", method, megabytes(job.output), f"{each.sqnr:.1f}", perplexity, speed]


def methods(setup: Setup, workloads: Sequence[Workload], with_statistics: bool) -> str:
    header = ["model (samples)", "method", "MB", "SQNR in dB", "perplexity", "run time / peer"]
    return table(header, (row for workload in workloads for row in _rows(setup, workload, with_statistics)))


def chat(setup: Setup, bundle: Path, text: Path, scorer: list[str]) -> str:
    """`scorer` prints the perplexity of the bundle that takes the place of its `{}`."""
    job = setup.ours(bundle, SCHEME, "--calibration", text)
    seconds_of(job)
    own = setup.ours(bundle, SCHEME, "--self-calibrate", label="self")
    seconds_of(own)
    rows = [
        [method, megabytes(path), output_of([path if word == "{}" else word for word in scorer]).split()[-1]]
        for method, path in (("float", bundle), ("`--calibration`", job.output), ("`--self-calibrate`", own.output))
    ]
    return table(["method", "MB", "perplexity"], rows)


def gptq_cost(setup: Setup, cases: Sequence[tuple[Path, Path]]) -> str:
    """Each case is a model and its calibration data."""
    rows = []
    for model, data in cases:
        cost = cost_with_children(setup.ours(model, SCHEME, "--calibration", data))
        rows.append([f"{model.name} ({megabytes(model)} MB)", duration(cost.seconds), f"{figure(cost.megabytes)} MB"])
    return table(["model", "time", "memory, with the workers"], rows)
