"""`tune` keeps to budgets in the user's terms, in a number of trials that does not follow the number of layers."""

import json

import numpy as np
import pytest

from e2e.tune.test_tune import raised
from support import builder, litert, networks, pages

INT4 = ("--scheme", "weight-int4", "--without", "all", "--json")
SAMPLES = networks.samples(300)


def picks(model):
    runtime = litert.interpreter(model).get_signature_runner()
    return np.array([runtime(x=x)["y"].argmax() for x in SAMPLES])


def classifier():
    model = networks.branching_network()
    model.signature(outputs={"y": model.main.table.outputs[0]})
    return model


def test_agreement(tune, tmp_path):
    done = tune(classifier(), *INT4, "--min-agreement", 90, samples=SAMPLES)
    report = json.loads(done.stdout)
    assert list(raised(done)) == ["loud"] and not report["too_few_samples"] and not done.stderr
    assert report["scores"]["agreement"] == np.mean(picks(tmp_path / "m.tflite") == picks(tmp_path / "q.tflite")) >= 0.9
    lowest = min(report["curve"], key=lambda point: point["bytes"])
    assert lowest["agreement"] < 0.9 and sum(point["chosen"] for point in report["curve"]) == 1


def test_accuracy(tune, tmp_path):
    labels = picks(classifier())
    np.save(tmp_path / "y.npy", labels)
    done = tune(classifier(), *INT4, "--labels", tmp_path / "y.npy", "--max-accuracy-drop", 4, samples=SAMPLES)
    assert list(raised(done))[:2] == ["loud", "medium"]
    drop = np.mean(picks(tmp_path / "q.tflite") != labels)
    assert json.loads(done.stdout)["scores"]["accuracy_drop"] == pytest.approx(drop) and drop <= 0.04


def test_divergence_and_a_budget_that_the_samples_cannot_support(tune):
    done = tune(classifier(), *INT4, "--max-kl", 0.001, "--min-agreement", 90, samples=SAMPLES[:12])
    assert "loud" in raised(done) and json.loads(done.stdout)["scores"]["kl_divergence"] <= 0.001
    assert (
        "12 samples are too few to show that --min-agreement 90 holds on other data; that takes about 30" in done.stderr
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--max-accuracy-drop", 1), "needs --labels"),
        (("--min-agreement", 0.95), "such as 95"),
        (("--min-agreement", 101), "from 0 to 100"),
        (("--max-kl", 0.1, "--output-use", "values"), "no output is known to have probabilities"),
    ],
)
def test_a_budget_that_cannot_apply_is_wrong_usage(tune, flags, cause):
    assert cause in tune(classifier(), *flags, status=2).stderr


def test_four_bits_under_integer_activations_are_raised_to_eight(tune):
    assert raised(tune(networks.branching_network(), "--scheme", "int8x4", "--min-sqnr", 27, "--json")) == {
        "loud": "int8"
    }


def test_float16_weights_are_layers_too(tune):
    model = networks.branching_network(np.float16)
    done = tune(model, *INT4[:2], "--min-sqnr", 26, "--json")
    assert json.loads(done.stdout)["layers"] == 4 and list(raised(done)) == ["loud"]


def test_the_weak_layers_of_a_deep_model_are_found_in_few_trials(tune):
    model = builder.Model()
    g = model.main
    x = g.input([1, networks.WIDTH], name="x")
    weak = {"layer7", "layer58", "layer111"}
    for i in range(120):
        weights = networks.random_weights(i) * (0.5 if f"layer{i}" in weak else 0.01)
        x = g.op("ADD", [x, networks.dense(g, x, weights, f"layer{i}")], g.tensor([1, networks.WIDTH]))
    g.output(x)
    done = tune(model, *INT4, "--min-sqnr", 33, samples=SAMPLES[:16])
    assert set(raised(done)) == weak and json.loads(done.stdout)["trials"] <= 12


VISITOR = """
const choice = $("choice").getBoundingClientRect(), limit = document.querySelector(".limit").getBoundingClientRect();
const seen = {title: document.title, points: document.querySelectorAll(".trial").length,
              rows: $("raised").tBodies[0].rows.length, within: choice.top + choice.height / 2 < limit.top,
              figure: $("curve").firstChild.textContent};
"""


@pages.needs_chromium
def test_the_page_shows_the_curve_with_the_chosen_point(tune, tmp_path):
    report = json.loads(tune(classifier(), *INT4, "--max-kl", 0.001, "--html", tmp_path / "page.html").stdout)
    assert pages.visit(tmp_path / "page.html", VISITOR) == {
        "title": "quantfold tune",
        "points": report["trials"],
        "rows": len(report["raised"]),
        "within": True,
        "figure": "KL divergence",
    }
