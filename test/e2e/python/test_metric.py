"""`metric=` gets every output in the samples' order, and can be the budget."""

import numpy as np
import pytest

from support import litert, networks

MODEL = networks.branching_network().bytes()
SAMPLES = networks.samples(40)[[*range(40), 3]]  # One occurs twice.
EXPECTED = np.stack([litert.run(MODEL, x)[0] for x in SAMPLES])


def closeness(outputs):
    return -np.abs(outputs["sum"] - EXPECTED).mean()


@pytest.mark.filterwarnings("ignore:.*fewer input vectors")
def test_a_metric_is_the_budget_and_compare_agrees(qf):
    options = {"metric": closeness, "max_metric_drop": 0.03, "threads": 2}
    tuned = qf.tune(MODEL, calibration=SAMPLES, scheme="weight-int4", **options)
    assert [layer["name"] for layer in tuned.report["raised"]] == ["loud"]
    measured = closeness({"sum": np.stack([litert.run(bytes(tuned), x)[0] for x in SAMPLES])})
    expected = pytest.approx({"float": 0, "quantized": measured}, abs=1e-6)
    assert tuned.report["scores"]["metric"] == expected
    assert qf.compare(MODEL, tuned, SAMPLES, layer_samples=0, **options).report["metric"] == expected
    with pytest.raises(qf.Error, match="breaks max_metric_drop"):
        qf.compare(MODEL, tuned, SAMPLES, layer_samples=0, metric=closeness, max_metric_drop=0.001)


@pytest.mark.parametrize(
    ("metric", "error", "text"),
    [(lambda outputs: outputs["x"], KeyError, "x"), (lambda _: np.nan, Exception, "finite")],
)
def test_a_metric_that_fails_ends_the_work(qf, metric, error, text):
    with pytest.raises(error, match=text):
        qf.tune(MODEL, calibration=SAMPLES, metric=metric, max_metric_drop=1, threads=1)


def test_a_metric_and_its_budget_go_together(qf):
    for options in ({"metric": closeness}, {"max_metric_drop": 1}):
        with pytest.raises(qf.UsageError, match="max_metric_drop"):
            qf.tune(MODEL, calibration=SAMPLES, **options)
