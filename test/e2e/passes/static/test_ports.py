"""The model's own inputs and outputs: their types, state that is fed back, indices and raw pixels."""

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

from e2e.passes.static.one_op_models import STRIDES, Sampled
from e2e.passes.static.quantizing import Quantized
from support import builder, litert, metadata


def ports(path):
    """Each port's type, scale and zero point, by name."""
    runner = litert.interpreter(path).get_signature_runner()
    details = runner.get_input_details() | runner.get_output_details()
    return {name: (np.dtype(port["dtype"]).name, *port["quantization"]) for name, port in details.items()}


def dense(m, x, size=8, name=None):
    return m.graph.op("FULLY_CONNECTED", [x, m.weights(size, 8), None], m.graph.tensor([1, size], name=name))


def recurrent_step(last_op="ADD", state=1.0):
    m = Sampled()
    g = m.graph
    x, old = m.real([1, 8]), m.real([1, 8], -state, state)
    operands = [dense(m, x), old] if last_op == "ADD" else [g.op("ADD", [dense(m, x), old], g.tensor([1, 8]))]
    new = g.op(last_op, operands, g.tensor([1, 8], name="new"))
    g.output(dense(m, new, 4, "y"), new)
    m.model.signature()
    return m


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_types_for_all_and_by_name(quantfold, tmp_path, scheme):
    flags = ["--input-type", "serving_default/x1=int16", "--input-type", "uint8", "--io-type", "int8"]
    result = Quantized(quantfold, tmp_path, recurrent_step(), *flags, "--output-type", "y=float32", scheme=scheme)
    types = {name: port[0] for name, port in ports(result.path).items()}
    assert types == {"x0": "uint8", "x1": "int16", "y": "float32", "new": "int8"}
    assert result.worst_sqnr() > 30


def test_uint8_reaches_int16_and_float_ops_on_micro(quantfold, tmp_path):
    m = Sampled()
    m.op("SIN", [dense(m, m.real([1, 8]))], [1, 8])
    result = Quantized(quantfold, tmp_path, m, "--io-type", "uint8", "--target", "micro", scheme="int16x8")
    micro, pixels = runtime.Interpreter.from_file(str(result.path), arena_size=1 << 16), np.uint8([range(0, 256, 32)])
    micro.set_input(pixels, 0)
    micro.invoke()
    np.testing.assert_allclose(np.int32(micro.get_output(0)), litert.run(result.path, pixels)[0], atol=1)
    assert result.worst_sqnr() > 30


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--input-type", "x0=int4"], 2, "takes float32, int8, uint8 or int16"),
        (["--state", "x1"], 2, "INPUT=OUTPUT"),
        (["--output-type", "x0=int8"], 1, "no float output is named 'x0'; there is 'y', 'new'"),
        (["--state", "new=x1"], 1, "no float input is named 'new'"),
        (["--state", "x1=new", "--input-type", "int8"], 1, "'x1' is int8 and 'new' is float32"),
    ],
)
def test_wrong_flags_are_explained(quantfold, tmp_path, flags, status, words):
    result = Quantized(quantfold, tmp_path, recurrent_step(), *flags, status=status)
    assert words in result.done.stderr and not result.path.exists()


@pytest.mark.parametrize(
    ("last_op", "scheme", "kind"), [("ADD", "int8", "uint8"), ("ADD", "int16x8", "int16"), ("TANH", "int8", "int8")]
)
def test_state_has_one_scale_at_both_ends(quantfold, tmp_path, last_op, scheme, kind):
    result = Quantized(
        quantfold, tmp_path, recurrent_step(last_op), "--io-type", kind, "--state", "x1=new", scheme=scheme
    )
    found = ports(result.path)
    assert found["x1"] == found["new"] and found["x1"][0] == kind
    assert result.worst_sqnr() > 28 and "warning" not in result.done.stderr


def test_a_state_that_the_samples_leave_at_zero_takes_the_range_of_its_output(quantfold, tmp_path):
    result = Quantized(quantfold, tmp_path, recurrent_step(state=0), "--io-type", "int8", "--state", "x1=new")
    assert "only one value for the state 'x1'" in result.done.stderr
    assert ports(result.path)["x1"] == ports(result.path)["new"]
    assert result.sqnrs()[1] > 30


def embedding(rows, highest_id):
    m = Sampled()
    g = m.graph
    ids = m.fed(m.rng.integers(0, highest_id + 1, (m.SAMPLES, 1, 1)).astype(np.float32))
    flat = g.op("RESHAPE", [ids, m.ints([1])], g.tensor([1]))
    whole = g.op("CAST", [flat], g.tensor([1], np.int32))
    g.output(dense(m, g.op("GATHER", [m.weights(rows, 8), whole], g.tensor([1, 8])), name="y"))
    m.model.signature()
    return m


@pytest.mark.parametrize(
    ("rows", "scheme", "kind", "zero_point"),
    [(200, "int8", "int8", -128), (100, "int8", "int8", 0), (256, "int8", "uint8", 0), (900, "int16x8", "int16", 0)],
)
def test_ids_that_arrive_as_floats_stay_exact(quantfold, tmp_path, rows, scheme, kind, zero_point):
    result = Quantized(quantfold, tmp_path, embedding(rows, 50), "--io-type", kind, scheme=scheme)
    assert ports(result.path)["x0"] == (kind, 1, zero_point)
    every_id = {"x0": np.arange(rows, dtype=np.float32).reshape(-1, 1, 1)}
    assert result.sqnrs(samples=every_id)[0] > 20


def test_a_type_too_small_for_the_table_is_refused(quantfold, tmp_path):
    result = Quantized(quantfold, tmp_path, embedding(900, 50), "--io-type", "int8", status=1)
    assert "indices from 0 to 899" in result.done.stderr and "--input-type" in result.done.stderr


def test_an_id_among_real_features_stays_exact_and_leaves_them_steps(quantfold, tmp_path):
    m = Sampled()
    g = m.graph
    values = m.rng.uniform(0, 1, (m.SAMPLES, 1, 9)).astype(np.float32)
    values[:, 0, 0] = np.arange(m.SAMPLES) % 7
    x = m.fed(values)
    column = g.op("SLICE", [x, m.ints([0, 0]), m.ints([1, 1])], g.tensor([1, 1]))
    whole = g.op("CAST", [column], g.tensor([1, 1], np.int32))
    features = g.op("SLICE", [x, m.ints([0, 1]), m.ints([1, 8])], g.tensor([1, 8]))
    g.output(g.op("GATHER", [m.weights(7, 8), whole], g.tensor([1, 1, 8])), dense(m, features))
    m.model.signature()
    result = Quantized(quantfold, tmp_path, m, "--input-type", "int8")
    assert ports(result.path)["x0"] == ("int8", 1 / 32, -128)
    assert result.worst_sqnr() > 28


def classifier(low, high, **image):
    m = Sampled()
    g = m.graph
    operands = [m.real([1, 4, 4, 3], low, high), m.weights(4, 3, 3, 3), m.weights(4)]
    g.output(g.op("CONV_2D", operands, g.tensor([1, 4, 4, 4], name="y"), **STRIDES))
    m.model.signature()
    metadata.describe(m.model, [{"content": "image", **image}], [{"labels": True}])
    return m


@pytest.mark.parametrize(("mean", "std"), [(127.5, 127.5), (0, 255), ([100] * 3, [64] * 3)])
def test_a_uint8_image_takes_raw_pixels(quantfold, tmp_path, mean, std):
    """The samples are dull, so their own range would give another scale."""
    shift, spread = np.mean(mean), np.mean(std)
    m = classifier((30 - shift) / spread, (180 - shift) / spread, mean=mean, std=std)
    result = Quantized(quantfold, tmp_path, m, "--input-type", "uint8")
    assert ports(result.path)["x0"] == ("uint8", np.float32(1 / spread), round(shift))
    pixels = m.rng.integers(30, 180, (1, 4, 4, 3), np.uint8)
    expected = litert.run(result.original, np.float32((pixels - shift) / spread))
    assert litert.sqnr(expected, litert.run(result.path, pixels)) > 30
    assert "warning" not in result.done.stderr


TORCHVISION = {"mean": [123.7, 116.3, 103.5], "std": [58.4, 57.1, 57.4]}


@pytest.mark.parametrize(
    ("image", "flags", "status", "words"),
    [
        (TORCHVISION, [], 1, "differ by channel"),
        ({"mean": -5, "std": 100}, [], 1, "outside 0 to 255"),
        (TORCHVISION, ["--range", "x0=-2:2"], 0, "does not follow the model's metadata"),
        ({}, [], 0, "gives no mean and deviation"),
        ({"mean": 0, "std": 1}, [], 0, "but the model's metadata says 0 to 255"),
    ],
)
def test_pixels_that_cannot_be_served_are_named(quantfold, tmp_path, image, flags, status, words):
    result = Quantized(quantfold, tmp_path, classifier(-1, 1, **image), "--io-type", "uint8", *flags, status=status)
    assert words in result.done.stderr


def test_damaged_metadata_is_kept_and_named(quantfold, tmp_path):
    m = classifier(-1, 1, mean=127.5, std=127.5)
    buffer = m.model.table.buffers[-1]
    buffer.data = buffer.data[:40]
    result = Quantized(quantfold, tmp_path, m, "--input-type", "uint8")
    assert "gives no mean and deviation that can be read" in result.done.stderr
    assert bytes(buffer.data) in builder.content(result.path)
