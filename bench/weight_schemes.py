"""The accuracy, size and run time of quantized models, against the peer's."""

from collections.abc import Sequence

from processes import seconds_of
from scoring import score
from settings import Setup, Workload
from tables import megabytes, table


def _decibels(sqnr: float) -> str:
    return "unchanged" if sqnr == float("inf") else f"{sqnr:.1f}"


def _row(setup: Setup, workload: Workload, scheme: str) -> list[str]:
    # The peer has no threshold, so accuracy is compared without ours; run time, as users get it.
    jobs = [
        setup.ours(workload.model, scheme, "--min-elements", "0", label="all"),
        setup.ours(workload.model, scheme),
        setup.peer(workload.model, scheme),
    ]
    for job in jobs:
        seconds_of(job)
    _, every, default, peer = score(workload, [job.output for job in jobs], setup.samples, setup.seconds)
    return [
        f"{workload.name} ({peer.samples})",
        scheme,
        f"{megabytes(jobs[0].output)} / {megabytes(jobs[2].output)}",
        f"{_decibels(every.sqnr)} / {_decibels(peer.sqnr)}",
        f"{default.time_ratio:.2f}x",
        f"{default.time_ratio / peer.time_ratio:.2f}x",
    ]


def against_peer(setup: Setup, workloads: Sequence[Workload], schemes: Sequence[str]) -> str:
    header = ["model (samples)", "scheme", "MB, ours / peer", "SQNR in dB, ours / peer", "time / float", "time / peer"]
    return table(header, (_row(setup, workload, scheme) for scheme in schemes for workload in workloads))
