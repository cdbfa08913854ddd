"""What each int4 method costs and gains, on models and on a chat bundle."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from processes import Cost, compare, cost_with_children, output_of
from scoring import score
from settings import Setup, Workload
from tables import duration, figure, megabytes, table

SCHEME = "dynamic-int4"


def _cost(cost: Cost) -> str:
    return f"{duration(cost.seconds)}, {figure(cost.megabytes)} MB"


def _rows(setup: Setup, workload: Workload, with_statistics: bool) -> Iterator[list[str]]:
    model, samples = workload.model, workload.file("calib.npz")
    jobs = {"peer": setup.peer(model, SCHEME), "no samples": setup.ours(model, SCHEME)}
    if with_statistics:
        statistics = setup.scratch / "statistics"
        output_of([setup.quantfold, "calibrate", model, samples, "-o", statistics])
        jobs["`--stats`"] = setup.ours(model, SCHEME, "--stats", statistics, label="weighted")
    costs = compare(list(jobs.values()), 1)
    jobs["`--calibration`"] = setup.ours(model, SCHEME, "--calibration", samples, label="gptq")
    costs.append(cost_with_children(jobs["`--calibration`"]))

    base, *scores = score(workload, [job.output for job in jobs.values()], setup.samples)
    perplexities = [f"{each.perplexity:.2f}" if each.perplexity else "" for each in (base, *scores)]
    yield [f"{workload.name} ({base.samples})", "float", megabytes(model), "", "", perplexities[0], ""]
    for (method, job), cost, each, perplexity in zip(jobs.items(), costs, scores, perplexities[1:], strict=True):
        speed = f"{each.time_ratio / scores[0].time_ratio:.2f}x"
        yield ["", method, megabytes(job.output), _cost(cost), f"{each.sqnr:.1f}", perplexity, speed]


def methods(setup: Setup, workloads: Sequence[Workload], with_statistics: bool) -> str:
    header = ["model (samples)", "method", "MB", "to quantize", "SQNR in dB", "perplexity", "run time / peer"]
    return table(header, (row for workload in workloads for row in _rows(setup, workload, with_statistics)))


def chat(setup: Setup, bundle: Path, text: Path, scorer: list[str]) -> str:
    """`scorer` prints the perplexity of the bundle that takes the place of its `{}`."""

    def perplexity(path: Path) -> str:
        return output_of([path if word == "{}" else word for word in scorer]).split()[-1]

    plain, calibrated = setup.ours(bundle, SCHEME), setup.ours(bundle, SCHEME, "--calibration", text, label="gptq")
    runs = [
        ("no samples", plain, compare([plain], 1)[0]),
        ("`--calibration`", calibrated, cost_with_children(calibrated)),
    ]
    rows = [[method, megabytes(job.output), _cost(cost), perplexity(job.output)] for method, job, cost in runs]
    return table(
        ["method", "MB", "to quantize", "perplexity"], [["float", megabytes(bundle), "", perplexity(bundle)], *rows]
    )
