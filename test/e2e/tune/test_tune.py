"""`tune` raises the layers that matter and no others, and its recipe rebuilds its model."""

import json

import numpy as np
import pytest

from support import builder, language_model, litert, networks


def raised(done):
    return {layer["name"]: layer["scheme"] for layer in json.loads(done.stdout)["raised"]}


def fresh_sqnr(folder):
    inputs = networks.samples(32, seed=1)
    return litert.sqnr(*([litert.run(folder / name, x)[0] for x in inputs] for name in ("m.tflite", "q.tflite")))


def assert_recipe_rebuilds(quantfold, folder):
    flags = ("--recipe", folder / "r.json", "--calibration", folder / "x.npy", "--threads", 1)
    quantfold("quantize", folder / "m.tflite", "-o", folder / "again.tflite", *flags)
    assert (folder / "again.tflite").read_bytes() == (folder / "q.tflite").read_bytes()


@pytest.mark.parametrize(("flags", "scheme"), [((), "int16x8"), (("--no-int16",), "float"), (("--strict",), "int16x8")])
def test_a_stretch_is_raised_together_and_alone(quantfold, tune, tmp_path, flags, scheme):
    done = tune(networks.offset_network(), "--scheme", "int8", "--min-sqnr", 25, "--json", *flags)
    report = json.loads(done.stdout)
    assert raised(done) == {"down+": scheme} and report["raised"][0]["ops"] == 2
    assert (report["search_samples"], report["held_out_samples"]) == (24, 8)
    assert report["held_out_sqnr_db"] >= 25 and fresh_sqnr(tmp_path) >= 24
    assert report["trials"] <= 4 * report["layers"]
    assert [rule["name"] for rule in report["recipe"]["rules"]] == [r"^up\(1\)$", r"^down\+$"]
    assert_recipe_rebuilds(quantfold, tmp_path)


def test_ops_without_names_are_picked_by_index(quantfold, tune, tmp_path):
    tune(networks.offset_network([""] * 5), "--scheme", "int8", "--min-sqnr", 25)
    assert [rule["tensor"] for rule in json.loads((tmp_path / "r.json").read_text())["rules"]] == [4, 5]
    assert_recipe_rebuilds(quantfold, tmp_path)


def test_the_result_depends_on_neither_order_nor_threads(tune, tmp_path):
    flags = (networks.offset_network(), "--scheme", "int8", "--min-sqnr", 35, "--json")
    first, model = tune(*flags).stdout, (tmp_path / "q.tflite").read_bytes()
    assert tune(*flags, "--threads", 2, samples=networks.samples(32)[::-1]).stdout == first
    assert (tmp_path / "q.tflite").read_bytes() == model


def test_nothing_is_raised_if_the_scheme_meets_the_budget(tune):
    assert "Raised 0 of 4 layers above dynamic-int8" in tune(networks.branching_network(), "--min-sqnr", 20).stdout


def test_a_budget_out_of_reach_gives_the_best_figure_and_no_file(tune, tmp_path):
    done = tune(networks.offset_network(), "--scheme", "int8", "--min-sqnr", 90, "--json", status=1)
    report = json.loads(done.stdout)
    best = min(report["search_sqnr_db"], report["held_out_sqnr_db"])
    assert not report["met"] and 35 < best < 60
    assert "cannot be met" in done.stderr and f"the best is {best:.1f} dB" in done.stderr
    assert not (tmp_path / "q.tflite").exists() and not (tmp_path / "r.json").exists()


def test_int4_is_raised_where_it_hurts(quantfold, tune, tmp_path):
    done = tune(networks.branching_network(), "--scheme", "dynamic-int4", "--min-sqnr", 28, "--json")
    assert raised(done) == {"loud": "dynamic-int8"} and fresh_sqnr(tmp_path) >= 27
    assert_recipe_rebuilds(quantfold, tmp_path)


def test_spare_bytes_go_to_the_layers_that_matter_most(tune, tmp_path):
    flags = (networks.branching_network(), "--scheme", "dynamic-int4", "--json")
    done = tune(*flags, "--max-size", "1kB", status=1)
    assert "--max-size 1kB cannot be met" in done.stderr
    limit = json.loads(done.stdout)["bytes"] + 6000  # Each layer takes between 2,000 and 3,000 more as int8.
    assert list(raised(tune(*flags, "--max-size", limit))) == ["loud", "medium"]
    assert (tmp_path / "q.tflite").stat().st_size <= limit
    assert "within --max-size" in tune(*flags, "--max-size", limit - 3000, "--min-sqnr", 38, status=1).stderr


def test_a_bundle_is_tuned_on_tokens(quantfold, tmp_path):
    (tmp_path / "m.litertlm").write_bytes(language_model.bundle(language_model.build()[0]))
    np.save(tmp_path / "ids.npy", np.random.default_rng(0).integers(0, language_model.VOCABULARY, (4, 16)))
    model, flags = tmp_path / "m.litertlm", ("--calibration", tmp_path / "ids.npy", "--threads", 1)
    budget = ("--scheme", "dynamic-int4", "--max-size", "1MB", "--save-recipe", tmp_path / "r.json", "--json")
    report = json.loads(quantfold("tune", model, "-o", tmp_path / "q.litertlm", *flags, *budget).stdout)
    assert {layer["op"] for layer in report["raised"]} == {"tfl.embedding_lookup", "tfl.fully_connected"}
    assert report["held_out_sqnr_db"] > 35
    quantfold("quantize", model, "-o", tmp_path / "again.litertlm", "--recipe", tmp_path / "r.json", *flags)
    assert (tmp_path / "again.litertlm").read_bytes() == (tmp_path / "q.litertlm").read_bytes()


def test_skipped_ops_stay_float(quantfold, tune, tmp_path):
    done = tune(
        networks.branching_network(), "--scheme", "dynamic-int4", "--min-sqnr", 38, "--skip", "loud/weights", "--json"
    )
    assert raised(done) == {"medium": "dynamic-int8"}
    assert builder.type_name(builder.tensor_named(builder.read(tmp_path / "q.tflite"), "loud/weights")) == "FLOAT32"
    assert_recipe_rebuilds(quantfold, tmp_path)


@pytest.mark.parametrize("flags", [(), ("--max-size", "1MB"), ("--min-sqnr", 20, "--max-size", "large")])
def test_a_missing_or_wrong_budget_is_wrong_usage(tune, flags):
    assert "--max-size" in tune(networks.branching_network(), *flags, status=2).stderr


def test_two_outputs_cannot_be_one_new_file(tune, tmp_path):
    done = tune(networks.branching_network(), "--min-sqnr", 20, "--save-recipe", f"{tmp_path}/./q.tflite", status=1)
    assert "is also another output" in done.stderr and not (tmp_path / "q.tflite").exists()
