"""The four functions. Keyword arguments are the command's flags, with underscores for dashes."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._job import File, Job, Option, Progress, open_job
from ._metric import Metric, measured_by
from ._results import Comparison, Model, Statistics
from ._samples import Data, set_samples, to_labels

Recipe = File | Mapping[str, Any] | list[Any]
Labels = str | os.PathLike[str] | Iterable[int]


def _set_labels(job: Job, labels: Labels | None) -> None:
    if labels is None or isinstance(labels, str | os.PathLike):
        job.set("labels", labels)
    else:
        with job.set_scratch("labels").open("wb") as file:
            np.save(file, to_labels(labels))


def _run_quantizer(
    job: Job,
    model: File,
    calibration: Data | None,
    stats: File | None,
    recipe: Recipe | None,
    progress: Progress | None,
) -> Model:
    job.set_file("stats", stats)
    job.set_file("recipe", json.dumps(recipe).encode() if isinstance(recipe, Mapping | list) else recipe)
    set_samples(job, "calibration", calibration, job.set_file("model", model))
    output = job.set_scratch("output")
    job.run(progress)
    result = Model(output.read_bytes())
    result.summary, result.report, result.target = job.summary, job.report, job.given.get("target")
    return result


def quantize(
    model: File,
    *,
    scheme: str | None = None,
    calibration: Data | None = None,
    stats: File | None = None,
    recipe: Recipe | None = None,
    progress: Progress | None = None,
    **options: Option,
) -> Model:
    """Quantizes a .tflite model or a .litertlm bundle, as `quantfold quantize` does.

    `scheme` is dynamic-int8 (the default), weight-int8, float16, dynamic-int4, weight-int4, int8, int8x4 or int16x8.
    The last three need `calibration` or `stats`. `calibration` is a path, the arrays of an .npz, an iterable of samples
    or a function that gives one; a sample is an array, a list of arrays, a dict, or a signature's name and a dict.
    `progress` is called with the step, the work done and its total.
    """
    with open_job("quantize", {"python": sys.executable, "scheme": scheme, **options}) as job:
        return _run_quantizer(job, model, calibration, stats, recipe, progress)


def tune(
    model: File,
    *,
    calibration: Data | None = None,
    min_sqnr: float | None = None,
    scheme: str | None = None,
    labels: Labels | None = None,
    metric: Metric | None = None,
    max_metric_drop: float | None = None,
    progress: Progress | None = None,
    **options: Option,
) -> Model:
    """Quantizes as much as a budget allows, as `quantfold tune` does.

    The budget is `min_sqnr`, `min_agreement`, `max_kl`, `labels` with `max_accuracy_drop`, or `metric` with
    `max_metric_drop`. A metric takes a dict of each output's values on all samples, in their order, and gives a number
    of which more is better.
    """
    with open_job("tune", {"python": sys.executable, "scheme": scheme, "min-sqnr": min_sqnr, **options}) as job:
        choices = job.set_scratch("save-recipe")
        _set_labels(job, labels)
        with measured_by(job, metric, max_metric_drop):
            result = _run_quantizer(job, model, calibration, None, None, progress)
        result.recipe = json.loads(choices.read_bytes())
        return result


def calibrate(model: File, data: Data, *, progress: Progress | None = None, **options: Option) -> Statistics:
    """Measures a float model's tensors on samples, as `quantfold calibrate` does."""
    with open_job("calibrate", {"python": sys.executable, **options}) as job:
        set_samples(job, "data", data, job.set_file("model", model))
        output = job.set_scratch("output")
        job.run(progress)
        return Statistics.load(output)


def compare(
    original: File,
    quantized: File,
    data: Data,
    *,
    labels: Labels | None = None,
    metric: Metric | None = None,
    max_metric_drop: float | None = None,
    progress: Progress | None = None,
    **options: Option,
) -> Comparison:
    """Shows how a quantized model differs from its original, as `quantfold compare` does.

    `metric` is as for `tune`; the report has its value for both models.
    """
    with open_job("compare", {"python": sys.executable, **options}) as job:
        job.set_file("quantized", quantized)
        set_samples(job, "data", data, job.set_file("float", original))
        _set_labels(job, labels)
        page = job.set_scratch("html")
        with measured_by(job, metric, max_metric_drop):
            job.run(progress)
        return Comparison(job.summary, job.report, job.tidy(page.read_text("utf-8")))
