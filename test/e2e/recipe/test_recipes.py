"""Recipe files, ours and AI Edge Quantizer's."""

import json

import numpy as np
import pytest

from support import builder

LAYERS = ["encoder/a", "encoder/ab", "head"]


@pytest.fixture
def quantize(quantfold, tmp_path):
    model = builder.Model()
    g = model.main
    x = g.input([1, 64], name="x")
    for seed, name in enumerate(LAYERS):
        weights = g.constant(np.random.default_rng(seed).standard_normal((64, 64), np.float32), name=f"weights{seed}")
        x = g.op("FULLY_CONNECTED", [x, weights, None], g.tensor([1, 64], name=name))
    g.output(x)
    model.save(tmp_path / "m.tflite")

    def run(*flags, recipe=None, status=0):
        if recipe is not None:
            (tmp_path / "recipe.json").write_text(recipe if isinstance(recipe, str) else json.dumps(recipe))
            flags += ("--recipe", tmp_path / "recipe.json")
        done = quantfold("quantize", tmp_path / "m.tflite", "-o", tmp_path / "q.tflite", *flags, status=status)
        return done.stderr if status else (tmp_path / "q.tflite").read_bytes()

    return run


def weight_types(content):
    """For each layer, the type in which its weights are stored."""
    table = builder.read(content)
    graph = table.subgraphs[0]
    stored = {op.outputs[0]: op.inputs[0] for op in graph.operators if builder.op_name(table, op) == "DEQUANTIZE"}
    weights = [op.inputs[1] for op in graph.operators if builder.op_name(table, op) == "FULLY_CONNECTED"]
    return [builder.type_name(graph.tensors[stored.get(index, index)]) for index in weights]


def ours(*rules, **default):
    return {"format": "quantfold-recipe", "version": 1, "default": {"scheme": "dynamic-int8"} | default, "rules": rules}


def theirs(regex=".*", operation="*", algorithm="min_max_uniform_quantize", weights=None, **config):
    weights = {"num_bits": 8, "symmetric": True, "granularity": "CHANNELWISE", "dtype": "INT"} | (weights or {})
    config = {"weight_tensor_config": weights, "compute_precision": "INTEGER", "explicit_dequantize": False} | config
    return {"regex": regex, "operation": operation, "algorithm_key": algorithm, "op_config": config}


@pytest.mark.parametrize(
    ("recipe", "types"),
    [
        (ours({"name": "^encoder/", "scheme": "float16"}, {"name": "b$", "scheme": "float"}), "FLOAT16 FLOAT32 INT8"),
        (ours({"op": "FULLY_CONNECTED", "name": "head", "scheme": "dynamic-int4"}), "INT8 INT8 INT4"),
        (ours({"op": "CONV_2D", "name": "head", "scheme": "float"}), "INT8 INT8 INT8"),
        (ours({"subgraph": 0, "tensor": 4, "scheme": "float", "comment": "by index"}), "INT8 FLOAT32 INT8"),
        (ours({"name": "weights0", "match_weights": True, "scheme": "float"}), "FLOAT32 INT8 INT8"),
        (ours({"name": "head", "scheme": "weight-int8", "min_elements": 0}, min_elements=5000), "FLOAT32 FLOAT32 INT8"),
        # Their patterns see each name with a semicolon after it.
        ([theirs(), theirs("encoder/a;", algorithm="no_quantize")], "FLOAT32 INT8 INT8"),
        ([theirs("encoder")], "INT8 INT8 FLOAT32"),
        # A pattern ranks by its first appearance.
        (
            [
                theirs(),
                theirs("head", algorithm="no_quantize"),
                theirs(".*", "FULLY_CONNECTED", weights={"num_bits": 4}),
            ],
            "INT4 INT4 FLOAT32",
        ),
    ],
)
def test_the_last_rule_that_picks_an_op_decides(quantize, recipe, types):
    assert weight_types(quantize(recipe=recipe)) == types.split()


def test_a_rule_that_picks_nothing_gets_a_warning(quantfold, quantize, tmp_path):
    quantize(recipe=ours({"name": "head", "scheme": "float"}, {"op": "FULY_CONNECTED", "scheme": "float"}))
    done = quantfold(
        "quantize", tmp_path / "m.tflite", "-o", tmp_path / "q.tflite", "--recipe", tmp_path / "recipe.json"
    )
    assert "rule 2" in done.stderr and "rule 1" not in done.stderr


WEIGHT_ONLY = {"compute_precision": "FLOAT", "explicit_dequantize": True}


@pytest.mark.parametrize(
    ("entry", "flags"),
    [
        (theirs(), "--scheme dynamic-int8"),
        (theirs(weights={"granularity": "TENSORWISE"}), "--per-tensor"),
        (theirs(min_weight_elements=5000), "--min-elements 5000"),
        (theirs(**WEIGHT_ONLY), "--scheme weight-int8"),
        (theirs(weights={"num_bits": 4}, **WEIGHT_ONLY), "--scheme weight-int4"),
        (theirs(weights={"num_bits": 4}), "--scheme dynamic-int4 --block-size 0"),
        (theirs(weights={"num_bits": 4, "granularity": "BLOCKWISE_64"}), "--scheme dynamic-int4 --block-size 64"),
        (theirs(weights={"num_bits": 4, "block_size": 32}), "--scheme dynamic-int4"),
        (
            theirs(algorithm="float_casting", weights={"num_bits": 16, "dtype": "FLOAT"}, **WEIGHT_ONLY),
            "--scheme float16",
        ),
    ],
)
def test_their_settings_equal_our_flags(quantize, entry, flags):
    assert quantize(recipe=[entry]) == quantize(*flags.split())


def test_their_static_recipe_equals_int8(quantize, tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).standard_normal((4, 64)))
    flags = ("--calibration", tmp_path / "x.npy", "--threads", 1)
    entry = theirs(activation_tensor_config={"num_bits": 8, "symmetric": False})
    assert quantize(*flags, recipe=[entry]) == quantize(*flags, "--scheme", "int8")


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("{", []),
        ({"default": "other.json"}, ["not a recipe"]),
        (ours() | {"version": 2}, ["version 2"]),
        (ours({"scheme": "int3"}), ["rule 1", '"int3"', "dynamic-int8"]),
        (ours({"scheme": "float"}, {"regex": "a", "scheme": "float"}), ["rule 2", "'regex'"]),
        (ours({"name": "a"}), ["'scheme' is missing"]),
        (ours({"name": "(", "scheme": "float"}), ["regular expression"]),
        (ours(block_size=48), ["default", "'block_size' is 48"]),
        (ours(min_elements=-1), ["'min_elements' is -1"]),
        ([], ["no rules"]),
        ([theirs(), theirs(algorithm="OCTAV")], ["rule 2", "OCTAV"]),
        ([theirs(weights={"symmetric": False})], ["'symmetric'"]),
        ([theirs(weights={"num_bits": 2})], ["'num_bits' is 2"]),
        ([theirs(weights={"granularity": "BLOCKWISE_32"})], ["'granularity'"]),
        ([theirs(weights={"algorithm_params": {"max_hadamard_size": 64}})], ["max_hadamard_size"]),
        ([theirs(weights={"num_bits": 4}, activation_tensor_config={"num_bits": 16})], ["'num_bits' is 4"]),
        (
            [theirs(activation_tensor_config={"num_bits": 8, "symmetric": True})],
            ["activation_tensor_config", "symmetric"],
        ),
        ([theirs(skip_checks=True)], ["skip_checks"]),
        ([theirs(operation="INPUT")], ["INPUT", "--io-type"]),
    ],
)
def test_what_we_lack_is_refused_by_name(quantize, tmp_path, recipe, words):
    error = quantize(recipe=recipe, status=1)
    for word in ["recipe.json", *words]:
        assert word in error
    assert not (tmp_path / "q.tflite").exists()
