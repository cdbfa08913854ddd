"""Outputs are scored as their application reads them, by `quantize`, `compare` and `tune` alike."""

import json

import numpy as np
import pytest

from support import builder, litert, metadata, networks

SAMPLES = networks.samples(16)


def head(last_op=None, name="y", **options):
    model = builder.Model()
    g = model.main
    x = networks.dense(g, g.input([1, networks.WIDTH], name="x"), 3 * networks.random_weights(0, 32), name)
    g.output(g.op(last_op, [x], g.tensor([1, 32], name="last"), **options) if last_op else x)
    return model


class Pair:
    def __init__(self, quantfold, folder):
        self.quantfold = quantfold
        self.paths = [folder / name for name in ("m.tflite", "q.tflite", "x.npy")]

    def quantize(self, model, *flags, samples=SAMPLES, status=0):
        original, quantized, data = self.paths
        model.save(original)
        np.save(data, samples)
        flags = ("--calibration", data, "--threads", 1, *flags)
        return self.quantfold("quantize", original, "-o", quantized, *flags, status=status)

    def compare(self, *flags, status=0):
        return self.quantfold("compare", *self.paths, "--layer-samples", 0, "--threads", 1, *flags, status=status)

    def report(self, *flags):
        return json.loads(self.compare("--json", *flags).stdout)

    def outputs(self):
        return [np.float64([litert.run(model, x)[0] for x in np.load(self.paths[2])]) for model in self.paths[:2]]


@pytest.fixture
def pair(quantfold, tmp_path):
    return Pair(quantfold, tmp_path)


def test_a_sigmoid_is_scored_by_its_probabilities_and_the_flag_cuts_the_range(pair):
    use = ("--output-use", "scores=sigmoid")
    pair.quantize(networks.detector(), "--scheme", "int8", "--strict")
    (before,) = pair.report(*use)["outputs"]
    want, got = (1 / (1 + np.exp(-np.clip(logits, -8, 8))) for logits in pair.outputs())
    assert before["score_db"] == pytest.approx(litert.sqnr(want, got), abs=1e-3)
    decisions = np.maximum(np.sum((want > 0.5) | (got > 0.5), (1, 2, 3)), 1).sum()
    assert before["agreement"] == pytest.approx(1 - np.sum((want > 0.5) != (got > 0.5)) / decisions)
    assert before["sqnr_db"] > 40 and before["verdict"] != "good"
    assert "below --min-agreement 90" in pair.compare(*use, "--min-agreement", 90, status=1).stderr

    done = pair.quantize(networks.detector(), "--scheme", "int8", "--strict", *use, "--json")
    after = pair.report(*use, "--min-agreement", 90)
    assert after["verdict"] == "good" and after["score_db"] > before["score_db"] + 15 and after["sqnr_db"] < 3
    assert not done.stderr and json.loads(done.stdout)["scores"]["outputs"] == after["outputs"]


def test_an_inferred_sigmoid_cuts_nothing(pair):
    model = networks.detector()
    model.signature(outputs={"logits": model.main.table.outputs[0]})
    assert "as sigmoid (assumed: its name says logits)" in pair.quantize(model, "--scheme", "int8", "--strict").stdout
    assert pair.outputs()[1].min() < -190


def test_softmax_and_cosine_match_numpy(pair):
    pair.quantize(head(), "--scheme", "weight-int4", "--without", "all")
    want, got = (values[:, 0] for values in pair.outputs())
    p, q = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True) for logits in (want, got))
    (output,) = pair.report("--output-use", "softmax")["outputs"]
    assert output["score_db"] == pytest.approx(litert.sqnr(p, q), abs=1e-3)
    assert output["kl_divergence"] == pytest.approx(np.sum(p * np.log(p / q), 1).mean(), rel=1e-3)
    assert output["agreement"] == np.mean(p.argmax(1) == q.argmax(1)) < 1
    assert output["sqnr_db"] == pytest.approx(litert.sqnr(want, got), abs=1e-3)

    units = [values / np.linalg.norm(values, axis=1, keepdims=True) for values in (want, got)]
    nearest = [(unit @ unit.T - 9 * np.eye(len(unit))).argmax(1) for unit in units]
    (output,) = pair.report("--output-use", "y=cosine", "--output-use", "softmax")["outputs"]
    assert output["score_db"] == pytest.approx(litert.sqnr(*units), abs=1e-3)
    assert output["agreement"] == np.mean(nearest[0] == nearest[1])

    text = pair.compare().stdout
    assert "as values (assumed" in text and "agreement" not in text and "KL" not in text
    done = pair.compare("--max-kl", 0.001, status=1)
    assert "above --max-kl 0.001" in done.stderr and "as softmax (assumed: the budget needs classes)" in done.stdout
    assert "16 samples are too few to show that --min-agreement 50" not in pair.compare("--min-agreement", 50).stderr


def test_uses_are_inferred_from_the_graph(pair):
    model = head("SOFTMAX", beta=1.0)
    g = model.main
    y, shape = 2, [1, 32]
    g.output(g.op("RESHAPE", [g.op("LOGISTIC", [y], g.tensor(shape)), g.constant([32], np.int32)], g.tensor([32])))
    g.output(g.op("LOG_SOFTMAX", [y], g.tensor(shape)), g.op("L2_NORMALIZATION", [y], g.tensor(shape)))
    squares = g.op("SUM", [g.op("MUL", [y, y], g.tensor(shape)), g.constant([1], np.int32)], g.tensor([1]))
    g.output(g.op("DIV", [y, g.op("SQRT", [squares], g.tensor([1]))], g.tensor(shape)))
    g.output(g.op("TANH", [y], g.tensor(shape)))
    outputs = json.loads(pair.quantize(model, "--json").stdout)["scores"]["outputs"]
    assert [output["use"] for output in outputs] == ["softmax", "sigmoid", "softmax", "cosine", "cosine", "values"]
    # Probabilities are not passed through their function again.
    assert all(output["score_db"] == pytest.approx(output["sqnr_db"]) for output in outputs[:2])
    assert outputs[2]["score_db"] == pytest.approx(outputs[0]["score_db"], abs=0.01)


def test_labels_in_the_metadata_mean_classes(pair):
    model = metadata.describe(head(), [{}], [{"labels": True}])
    assert "as softmax (assumed: the metadata names its classes)" in pair.quantize(model).stdout


@pytest.mark.parametrize(("is_joined", "quiet"), [(True, np.s_[4:]), (False, np.s_[1::2])])
def test_the_worst_part_decides(pair, is_joined, quiet):
    done = pair.quantize(
        networks.boxes_and_scores(is_joined), "--scheme", "int8", "--range", "y=-1000:1000", "--io-type", "int8"
    )
    assert "is broken" in done.stderr and "in the worst of 2 parts" in done.stdout
    report = pair.report("--min-sqnr", 30)
    (output,) = report["outputs"]
    assert report["verdict"] == "broken" and [part["count"] for part in output["parts"]] == [4, 4]
    want = np.float64([litert.run(pair.paths[0], x)[0] for x in SAMPLES])[:, 0, quiet]
    assert np.abs(want).max() < 3.9  # Half a step, so all round to 0.
    assert report["score_db"] == pytest.approx(0, abs=0.01)


def test_a_few_silent_channels_are_no_part(pair):
    model = builder.Model()
    g = model.main
    gains = np.where(np.isin(np.arange(64), [0, 9, 30]), 0.001, 1)[:, None]
    g.output(networks.dense(g, g.input([1, networks.WIDTH], name="x"), gains * networks.random_weights(0), "features"))
    scores = json.loads(pair.quantize(model, "--scheme", "int8", "--json").stdout)["scores"]
    assert scores["verdict"] == "good" and scores["outputs"][0]["parts"] == []


@pytest.mark.parametrize(("sharpness", "verdict"), [(1.0, "good"), (1.09, "degraded"), (1.6, "broken")])
def test_a_language_model_is_judged_by_its_perplexity(pair, sharpness, verdict):
    """Sharper logits change the values by little, and the perplexity on random text by much."""
    ids = np.random.default_rng(0).integers(0, 50, (4, 1, 16), np.int32)
    np.save(pair.paths[2], ids)
    for path, factor in zip(pair.paths, (1, sharpness), strict=False):
        model = builder.Model()
        g = model.main
        table = g.constant(16 * networks.random_weights(0, 50), np.float32)
        vectors = g.op("GATHER", [table, g.input([1, 16], np.int32)], g.tensor([1, 16, networks.WIDTH]))
        g.output(networks.dense(g, vectors, factor * networks.random_weights(1, 50), "y"))
        model.save(path)
    report = pair.report()
    perplexity = report["outputs"][0]["perplexity"]
    rise = perplexity["quantized"] / perplexity["float"]
    assert report["verdict"] == verdict == ("good" if rise <= 1.1 else "degraded" if rise < 2 else "broken")
    assert sharpness > 1.1 or report["sqnr_db"] > 20


def test_without_samples_that_is_said_once(quantfold, tmp_path):
    flags = ("quantize", head().save(tmp_path / "m.tflite"), "-o", tmp_path / "q.tflite")
    done = quantfold(*flags)
    assert done.stdout.count("not measured") == 1 and not done.stderr
    assert "int4 without samples" in quantfold(*flags, "--scheme", "dynamic-int4").stderr


@pytest.mark.parametrize(("use", "cause"), [("tanh", "not 'tanh'"), ("z=sigmoid", "no output 'z'")])
def test_a_wrong_use_is_wrong_usage(pair, use, cause):
    assert cause in pair.quantize(head(), "--output-use", use, status=2).stderr


def test_swapped_models_get_a_warning(quantfold, pair):
    pair.quantize(head())
    original, quantized, data = pair.paths
    assert "swapped" in quantfold("compare", quantized, original, data, "--threads", 1).stderr
    assert not pair.compare().stderr
