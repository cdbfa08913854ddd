"""`compare`: its figures against NumPy's, the layer that it blames, and its page in a browser."""

import json

import numpy as np
import pytest

from support import builder, language_model, litert, networks, pages

NAMES = ["first", "</script><img src=x onerror=\"document.title='owned'\">\x1b[31m", "third", "fourth", "last"]


@pytest.fixture(scope="module")
def folder(quantfold, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    networks.chain(NAMES).save(folder / "float.tflite")
    np.savez(folder / "data.npz", x=networks.samples(24))
    flags = ("--scheme", "int8", "--calibration", folder / "data.npz", "--threads", 1)
    quantfold("quantize", folder / "float.tflite", "-o", folder / "int8.tflite", *flags)
    return folder


@pytest.fixture(scope="module")
def compare(quantfold, folder):
    def run(quantized, *flags, original="float.tflite", data="data.npz"):
        paths = (folder / original, folder / quantized, folder / data)
        return json.loads(quantfold("compare", *paths, "--json", "--threads", 1, *flags).stdout)

    return run


def outputs_of(model, inputs):
    return np.stack([litert.run(model, sample)[0] for sample in inputs]).astype(np.float64)


def worst_layer(report):
    return report["layers"][report["ranking"][0]]


def test_outputs_match_numpy(compare, folder):
    want, got = (outputs_of(folder / name, networks.samples(24))[:, 0] for name in ("float.tflite", "int8.tflite"))
    labels = np.where(np.arange(24) % 4, want.argmax(1), 0)
    np.savetxt(folder / "labels.txt", labels)
    report = compare("int8.tflite", "--labels", folder / "labels.txt")
    (output,) = report["outputs"]
    assert output["name"] == "logits" and report["samples"] == 24 and report["verdict"] == "good"
    assert output["sqnr_db"] == report["sqnr_db"] == pytest.approx(litert.sqnr(want, got), abs=1e-3)
    assert output["cosine"] == pytest.approx(np.sum(want * got) / np.linalg.norm(want) / np.linalg.norm(got))
    assert output["max_error"] == pytest.approx(np.abs(want - got).max())
    assert output["top1_agreement"] == pytest.approx(np.mean(want.argmax(1) == got.argmax(1)))
    accuracies = {"float": np.mean(want.argmax(1) == labels), "quantized": np.mean(got.argmax(1) == labels)}
    assert output["accuracy"] == pytest.approx(accuracies)
    assert report["quantized"]["bytes"] == (folder / "int8.tflite").stat().st_size
    assert report["float"]["latency_ms"] > 0

    assert [layer["name"].removesuffix("/scaled") for layer in report["layers"]] == ["x", *NAMES]
    assert all(layer["own_sqnr_db"] > 35 for layer in report["layers"])
    last = report["layers"][-1]
    assert last["total_sqnr_db"] == pytest.approx(output["sqnr_db"], abs=0.01)
    assert last["own_sqnr_db"] > last["total_sqnr_db"] + 3
    assert last["range"] == pytest.approx([want.min(), want.max()], rel=1e-5)
    assert sum(last["histogram"]) == pytest.approx(want.size, rel=0.05)
    low, high = last["chosen_range"]
    assert last["clipped"] == pytest.approx(
        np.mean((want < low - last["scale"] / 2) | (want > high + last["scale"] / 2))
    )


def test_nothing_but_the_time_depends_on_order_or_threads(compare, folder):
    np.savez(folder / "reversed.npz", x=networks.samples(24)[::-1])
    flags = ("int8.tflite", "--layer-samples", 10)
    first, second = compare(*flags), compare(*flags, "--threads", 3, data="reversed.npz")
    assert first["layer_samples"] == 10
    assert (first["outputs"], first["layers"]) == (second["outputs"], second["layers"])


@pytest.mark.parametrize(
    ("tensor", "factor", "advice"),
    [("third", 30, "of the integer range"), ("third", 0.1, "clipped"), ("third/weights", 1.5, "check its scales")],
)
def test_a_spoiled_layer_ranks_first(compare, folder, tensor, factor, advice):
    table = builder.read(folder / "int8.tflite")
    quantization = builder.tensor_named(table, tensor).quantization
    quantization.scale = quantization.scale * np.float32(factor)
    (folder / "spoiled.tflite").write_bytes(builder.pack(table))
    report = compare("spoiled.tflite")
    assert report["verdict"] != "good"
    assert worst_layer(report)["name"] == "third" and advice in worst_layer(report)["advice"]
    # The layers after it inherit the error, but are not blamed for it.
    assert report["layers"][-1]["total_sqnr_db"] < 15 < report["layers"][-1]["own_sqnr_db"]


def test_rescaled_channels_are_no_error_but_their_spoiled_scale_is(quantfold, compare, folder):
    model = builder.Model()
    g = model.main
    gains = np.geomspace(0.1, 10, networks.WIDTH)
    x = networks.dense(g, g.input([1, networks.WIDTH], name="x"), gains[:, None] * networks.random_weights(0), "uneven")
    g.output(networks.dense(g, x, networks.random_weights(1) / gains, "even"))
    model.save(folder / "uneven.tflite")
    flags = ("--scheme", "int8", "--calibration", folder / "data.npz", "--threads", 1)
    quantfold("quantize", folder / "uneven.tflite", "-o", folder / "uneven8.tflite", *flags)
    layers = compare("uneven8.tflite", original="uneven.tflite")["layers"]
    assert [layer["name"] for layer in layers] == ["x", "uneven/scaled", "even"]
    assert all(layer["total_sqnr_db"] > 22 for layer in layers)
    table = builder.read(folder / "uneven8.tflite")
    quantization = builder.tensor_named(table, "uneven/scaled").quantization
    quantization.scale = quantization.scale * np.float32(0.1)
    (folder / "uneven_spoiled.tflite").write_bytes(builder.pack(table))
    worst = worst_layer(compare("uneven_spoiled.tflite", original="uneven.tflite"))
    assert worst["name"] == "uneven/scaled" and "clipped" in worst["advice"] and "--range" not in worst["advice"]


def test_own_error_of_int4_weights_matches_numpy(quantfold, compare, folder):
    flags = ("--scheme", "weight-int4", "--skip", "^(?!third)[^/]*$|<", "--min-elements", 0)
    quantfold("quantize", folder / "float.tflite", "-o", folder / "int4.tflite", *flags)
    table = builder.read(folder / "int4.tflite")
    (stored,) = (tensor for tensor in table.subgraphs[0].tensors if builder.type_name(tensor) == "INT4")
    rounded = builder.constant_data(table, stored) * stored.quantization.scale[:, None]
    inputs = networks.samples(24) @ networks.random_weights(0).T @ networks.random_weights(1).T
    layer = worst_layer(compare("int4.tflite"))
    assert (layer["name"], layer["weights"], layer["clipped"]) == ("third", "int4 per channel", None)
    expected = litert.sqnr(inputs @ networks.random_weights(2).T, inputs @ rounded.T)
    assert layer["own_sqnr_db"] == pytest.approx(expected, abs=0.01)


def test_layers_without_names_are_matched(quantfold, compare, folder):
    networks.chain([""] * 4).save(folder / "nameless.tflite")
    quantfold("quantize", folder / "nameless.tflite", "-o", folder / "nameless4.tflite", "--scheme", "dynamic-int4")
    layers = compare("nameless4.tflite", original="nameless.tflite")["layers"]
    assert [layer["weights"] for layer in layers[:3]] == ["int4 in blocks of 32"] * 3
    assert all(15 < layer["own_sqnr_db"] < 30 for layer in layers[:3])


def test_a_clipped_mask_is_not_blamed(quantfold, compare, folder):
    model = builder.Model()
    g = model.main
    shape = [1, networks.WIDTH]
    scores = networks.dense(g, g.input(shape, name="x"), networks.random_weights(0), "scores")
    mask = g.constant(np.resize([0, -1e9, 0, 0, -np.inf, -np.inf], shape), np.float32)
    g.output(g.op("SOFTMAX", [g.op("ADD", [scores, mask], g.tensor(shape, name="masked"))], g.tensor(shape), beta=1.0))
    model.save(folder / "masked.tflite")
    flags = ("--scheme", "int8", "--calibration", folder / "data.npz", "--threads", 1)
    quantfold("quantize", folder / "masked.tflite", "-o", folder / "masked8.tflite", *flags)
    (layer,) = (
        each for each in compare("masked8.tflite", original="masked.tflite")["layers"] if each["name"] == "masked"
    )
    assert layer["own_sqnr_db"] > 25 and layer["total_sqnr_db"] > 25
    assert layer["clipped"] < 0.01 and layer["range"][0] > -10


def test_token_logits_get_perplexity_and_divergence(quantfold, compare, folder):
    model = builder.Model()
    g = model.main
    table = g.constant(8 * networks.random_weights(0, 50), np.float32)
    vectors = g.op("GATHER", [table, g.input([1, 6], np.int32, name="ids")], g.tensor([1, 6, networks.WIDTH]))
    g.output(networks.dense(g, vectors, networks.random_weights(1, 50), "logits"))
    model.save(folder / "lm.tflite")
    ids = np.random.default_rng(0).integers(0, 50, (5, 1, 6), np.int32)
    np.save(folder / "ids.npy", ids)
    quantfold("quantize", folder / "lm.tflite", "-o", folder / "lm4.tflite", "--scheme", "dynamic-int4")
    (output,) = compare("lm4.tflite", "--layer-samples", 0, original="lm.tflite", data="ids.npy")["outputs"]

    logits = {
        key: outputs_of(folder / name, ids)[:, :, :-1]
        for key, name in [("float", "lm.tflite"), ("quantized", "lm4.tflite")]
    }
    logs = {key: value - np.log(np.exp(value).sum(-1, keepdims=True)) for key, value in logits.items()}
    perplexity = {
        key: np.exp(-np.take_along_axis(value, ids[:, :, 1:, None], -1).mean()) for key, value in logs.items()
    }
    assert output["perplexity"] == pytest.approx(perplexity, rel=1e-5)
    divergence = np.sum(np.exp(logs["float"]) * (logs["float"] - logs["quantized"]), -1).mean()
    assert output["kl_divergence"] == pytest.approx(divergence, rel=1e-4)


def test_a_bundle_is_scored_on_every_decode_step(quantfold, compare, folder):
    (folder / "chat.litertlm").write_bytes(language_model.bundle(language_model.build()[0]))
    ids = np.random.default_rng(0).integers(0, language_model.VOCABULARY, (3, 16))
    np.save(folder / "tokens.npy", ids)
    quantfold("quantize", folder / "chat.litertlm", "-o", folder / "chat4.litertlm", "--scheme", "dynamic-int4")
    report = compare("chat4.litertlm", original="chat.litertlm", data="tokens.npy")
    (output,) = report["outputs"]
    logits = (language_model.running_means(ids) @ language_model.HEAD.T)[:, :-1]
    losses = np.log(np.exp(logits).sum(-1)) - np.take_along_axis(logits, ids[:, 1:, None], -1)[..., 0]
    assert output["perplexity"]["float"] == pytest.approx(np.exp(losses.mean()), rel=1e-4)
    assert 0 < output["kl_divergence"] < 0.2
    assert {layer["subgraph"] for layer in report["layers"]} == {0, 1}
    assert worst_layer(report)["weights"] == "int4 in blocks of 32"


def test_the_terminal_gets_a_verdict_and_the_exit_status_a_budget(quantfold, folder):
    paths = [folder / name for name in ("float.tflite", "int8.tflite", "data.npz")]
    done = quantfold("compare", *paths, "--threads", 1, "--min-sqnr", 90, status=1)
    assert done.stdout.startswith("Verdict: good") and " 1. tfl.fully_connected" in done.stdout
    assert "\x1b" not in done.stdout and "below --min-sqnr 90" in done.stderr
    quantfold("compare", *paths, "--threads", 1, "--min-sqnr", 20, "--layer-samples", 0)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("1\n" * 23, "23 labels, but there are 24"),
        ("10\n" * 24, "has 10 classes"),
        *((f"1{end}2{end}cat{end}", "line 3 is 'cat'") for end in ("\n", "\r\n", "\r")),
    ],
)
def test_wrong_labels_are_refused(quantfold, folder, tmp_path, labels, cause):
    (tmp_path / "labels.txt").write_text(labels)
    paths = [folder / name for name in ("float.tflite", "int8.tflite", "data.npz")]
    flags = ("--labels", tmp_path / "labels.txt", "--html", tmp_path / "page.html", "--threads", 1)
    assert cause in quantfold("compare", *paths, *flags, status=1).stderr
    assert not (tmp_path / "page.html").exists()


def test_labels_go_to_the_output_that_has_their_classes(compare, folder):
    model = networks.chain(["classes"])
    model.main.output(networks.dense(model.main, 0, networks.random_weights(1, 4), "box"))
    model.table.signatureDefs = None
    model.save(folder / "two.tflite")
    np.save(folder / "classes.npy", (networks.samples(24)[:, 0] @ networks.random_weights(0, 10).T).argmax(1))
    report = compare("two.tflite", "--labels", folder / "classes.npy", "--layer-samples", 0, original="two.tflite")
    assert [output["accuracy"] for output in report["outputs"]] == [{"float": 1, "quantized": 1}, None]


def test_another_model_is_refused(quantfold, folder):
    networks.chain(NAMES, classes=7).save(folder / "other.tflite")
    paths = [folder / name for name in ("float.tflite", "other.tflite", "data.npz")]
    assert "has 10 values" in quantfold("compare", *paths, "--threads", 1, status=1).stderr


VISITOR = """
const rows = () => [...document.querySelectorAll("#layers tbody tr")];
const column = index => rows().map(row => row.cells[index].textContent);
const type = text => { $("filter").value = text; $("filter").dispatchEvent(new Event("input")); };
const seen = {count: rows().length, harm: column(4), stems: $("own").getAttribute("d").split("M").length - 1};
document.querySelector("[data-key=position]").click();
document.querySelector("[data-key=position]").click();
seen.backwards = column(0).slice(0, 2);
type("SCRIPT");
rows()[0].click();
Object.assign(seen, {filtered: column(1), selected: $("detail-name").textContent, title: document.title,
                     bars: document.querySelectorAll("#histogram .bar").length, chosen: Boolean($("chosen")),
                     images: document.images.length, fetched: performance.getEntriesByType("resource").length});
"""


@pages.needs_chromium
def test_the_page_works_with_2000_layers_and_keeps_names_as_text(quantfold, compare, folder, tmp_path):
    model = builder.Model()
    g = model.main
    x = g.input([1, networks.WIDTH], name="x")
    for name in [*NAMES, *(f"layer{i}" for i in range(2000 - len(NAMES)))]:
        x = g.op("TANH", [x], g.tensor([1, networks.WIDTH], name=name))
    g.output(x)
    model.save(folder / "deep.tflite")
    np.save(folder / "two.npy", networks.samples(2))
    flags = ("--scheme", "int8", "--calibration", folder / "two.npy", "--threads", 1)
    quantfold("quantize", folder / "deep.tflite", "-o", folder / "deep8.tflite", *flags)
    page = tmp_path / "page.html"
    compare("deep8.tflite", "--html", page, original="deep.tflite", data="two.npy")
    seen = pages.visit(page, VISITOR)
    harm = [float(text.strip("<%")) - 0.05 * ("<" in text) for text in seen.pop("harm")]
    assert harm == sorted(harm, reverse=True) and harm[0] > 0
    assert seen == {
        "count": 2001,
        "stems": 2001,
        "backwards": ["2000", "1999"],
        "filtered": [NAMES[1]],
        "selected": NAMES[1],
        "title": "quantfold compare",
        "bars": 64,
        "chosen": True,
        "images": 0,
        "fetched": 0,
    }
