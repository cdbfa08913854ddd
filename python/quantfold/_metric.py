"""Calls a user's metric with the outputs that the library has kept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library
from ._job import Error, Job, UsageError

Outputs = dict[str, Any]
Metric = Callable[[Outputs], float]


def _array(output: _library.Output) -> NDArray[Any]:
    shape = tuple(output.shape[: output.rank])
    values = np.ctypeslib.as_array(output.values, (math.prod(shape),)) if output.values else np.zeros(shape)
    return values.astype(np.int64 if output.is_integer else np.float32).reshape(shape)


def _stack(arrays: list[Any]) -> Any:
    """Arrays of different shapes, such as lists of detections, stay a list."""
    is_even = all(isinstance(array, np.ndarray) and array.shape == arrays[0].shape for array in arrays)
    return np.stack(arrays) if is_even else arrays


def _gather(outputs: list[_library.Output]) -> Outputs:
    """By name, with the samples on the first axis. Where a sample takes several runs, those come next."""
    has_signatures = len({output.signature for output in outputs}) > 1
    runs: dict[str, dict[int, list[NDArray[Any]]]] = defaultdict(lambda: defaultdict(list))
    for output in outputs:
        name = (output.signature + b"/" if has_signatures else b"") + output.name
        runs[name.decode(errors="backslashreplace")][output.sample].append(_array(output))
    gathered = {}
    for key, samples in runs.items():
        has_steps = any(len(steps) > 1 for steps in samples.values())
        gathered[key] = _stack([_stack(steps) if has_steps else steps[0] for steps in samples.values()])
    return gathered


@contextmanager
def measured_by(job: Job, metric: Metric | None, max_drop: float | None) -> Iterator[None]:
    """For the job's run. What the metric raises cannot cross the library, so it is raised again here."""
    if metric is None:
        if max_drop is not None:
            raise UsageError("max_metric_drop needs a metric")
        yield
        return
    if not callable(metric):
        raise TypeError(f"metric: takes a function, not {type(metric).__name__}")
    raised: list[BaseException] = []

    def measure(_: object, outputs: Any, count: int) -> float:
        try:
            return float(metric(_gather(outputs[:count])))
        except BaseException as error:
            raised.append(error)
            return math.nan

    job.set_metric(measure, math.nan if max_drop is None else max_drop)
    try:
        yield
    except Error:
        if raised:
            raise raised[0] from None
        raise
