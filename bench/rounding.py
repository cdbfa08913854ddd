"""What balancing and compensating gain over the peer's rounding, on classifiers."""

from collections.abc import Sequence

import numpy as np

from processes import seconds_of
from scoring import score
from settings import Setup, Workload
from tables import table


def _figures(setup: Setup, workload: Workload, scheme: str) -> list[float]:
    """Rounded to the nearest, balanced and compensated. The peer has no weight-int4, so there the first is ours."""
    model, every, is_int4 = workload.model, ("--min-elements", "0"), scheme == "weight-int4"
    nearest = setup.ours(model, scheme, *every, "--without", "balance", label="nearest")
    jobs = [
        nearest if is_int4 else setup.peer(model, scheme),
        setup.ours(model, scheme, *every),
        setup.ours(model, scheme, *every, "--calibration", workload.file("calib.npz"), label="compensated"),
    ]
    for job in jobs:
        seconds_of(job)
    _, *scores = score(workload, [job.output for job in jobs], setup.samples)
    return [100 * each.agreement if is_int4 else each.sqnr for each in scores]


def gains(setup: Setup, workloads: Sequence[Workload]) -> str:
    schemes = ["dynamic-int8", "weight-int8", "weight-int4"]
    figures = np.array([[_figures(setup, workload, scheme) for scheme in schemes] for workload in workloads])
    names = [*(workload.name for workload in workloads), "mean"]
    rows = [
        [name, *(" / ".join(f"{figure:.1f}" for figure in cell) for cell in cells)]
        for name, cells in zip(names, [*figures, figures.mean(axis=0)], strict=True)
    ]
    return table(["model", "`dynamic-int8`, dB", "`weight-int8`, dB", "`weight-int4`, top-1 agreement in %"], rows)
