"""Calibration sees what LiteRT hides: bodies, the inside of a fused LSTM, and state."""

import numpy as np
import pytest

from support import builder, litert
from support.statistics_file import assert_describes, assert_same_values, calibrate, means

SAMPLES = np.random.default_rng(0).standard_normal((5, 1, 4), np.float32)


def scaled(graph, x, factor):
    return graph.op("MUL", [x, graph.constant(np.float32(factor))], graph.tensor([1, 4]))


def scaling_graph(model, factor):
    """A subgraph that multiplies by 10 and then by `factor`, and the key of the value in between."""
    graph = model.subgraph(f"times{factor}")
    inner = scaled(graph, graph.input([1, 4]), 10)
    graph.output(scaled(graph, inner, factor))
    return graph, (graph.index, inner)


def loop(graph, x, turns, step):
    """Applies `step(body, value)` in a WHILE, and returns the result."""
    condition, body = (graph.model.subgraph(f"{graph.table.name}/{name}") for name in ("condition", "body"))
    counter = condition.input([], np.int32)
    condition.input([1, 4])
    condition.output(condition.op("LESS", [counter, condition.constant(np.int32(turns))], condition.tensor([], bool)))
    counter, value = body.input([], np.int32), body.input([1, 4])
    body.output(body.op("ADD", [counter, body.constant(np.int32(1))], body.tensor([], np.int32)), step(body, value))
    results = [graph.tensor([], np.int32), graph.tensor([1, 4])]
    indices = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    return graph.op("WHILE", [graph.constant(np.int32(0)), x], results, **indices)[1]


def test_every_turn_of_nested_loops_counts(quantfold, tmp_path):
    g, halves = builder.Model().main, []

    def halve(body, value):
        halves.append((body.index, scaled(body, value, 0.5)))
        return halves[0][1]

    before = scaled(g, g.input([1, 4], name="x"), 3)
    result = loop(g, before, 2, lambda body, value: loop(body, value, 3, halve))
    after = g.op("ADD", [result, before], g.tensor([1, 4]))
    g.output(after)
    tensors = calibrate(quantfold, tmp_path, g.model, {"x": SAMPLES})
    assert_describes(tensors[halves[0]], [SAMPLES * 3 / 2**turn for turn in range(1, 7)])
    assert_describes(tensors[0, after], SAMPLES * 3 * (1 + 2**-6))


def test_a_branch_sees_only_the_samples_that_take_it(quantfold, tmp_path):
    g = builder.Model().main
    (then, in_then), (otherwise, in_otherwise) = scaling_graph(g.model, 2), scaling_graph(g.model, 3)
    inputs = [g.input([1], bool, name="c"), g.input([1, 4], name="x")]
    y = g.op("IF", inputs, g.tensor([1, 4]), thenSubgraphIndex=then.index, elseSubgraphIndex=otherwise.index)
    g.output(y)
    taken = np.array([True, False, False, True, False])
    tensors = calibrate(quantfold, tmp_path, g.model, {"c": taken[:, None], "x": SAMPLES})
    assert_describes(tensors[in_then], SAMPLES[taken] * 10)
    assert_describes(tensors[in_otherwise], SAMPLES[~taken] * 10)
    assert_describes(tensors[0, y], SAMPLES * np.where(taken, 20, 30)[:, None, None])


def test_a_decomposition_sees_each_of_its_composites(quantfold, tmp_path):
    g = builder.Model().main
    value = g.input([1, 4], name="x")
    body, inner = scaling_graph(g.model, 2)
    for _ in range(2):
        options = builder.schema.StableHLOCompositeOptionsT(name="test.scale", decompositionSubgraphIndex=body.index)
        value = g.op("STABLEHLO_COMPOSITE", [value], g.tensor([1, 4]), options)
    g.output(value)
    assert_describes(calibrate(quantfold, tmp_path, g.model, {"x": SAMPLES})[inner], [SAMPLES * 10, SAMPLES * 200])


def handle(graph):
    return graph.op("VAR_HANDLE", [], graph.tensor([], "RESOURCE"), sharedName="total", container="")


def add_to_total(graph, x):
    variable = handle(graph)
    total = graph.op("ADD", [graph.op("READ_VARIABLE", [variable], graph.tensor([1, 4])), x], graph.tensor([1, 4]))
    graph.op("ASSIGN_VARIABLE", [variable, total], [])
    return total


def summing_model(in_loop):
    """Adds its input to a resource variable that starts at 1, and gives the key of the sum."""
    g, keys = builder.Model().main, []
    start = g.model.subgraph("start")
    start.op("ASSIGN_VARIABLE", [handle(start), start.constant(np.ones((1, 4), np.float32))], [])
    g.op("CALL_ONCE", [], [], initSubgraphIndex=start.index)

    def step(graph, value):
        keys.append((graph.index, add_to_total(graph, value)))
        return scaled(graph, value, 1)

    x = g.input([1, 4], name="x")
    g.output(loop(g, x, 2, step) if in_loop else step(g, x))
    return g.model, keys[0]


@pytest.mark.parametrize(("in_loop", "flags", "additions"), [(False, [], 8), (True, ["--steps", 3], 6)])
def test_a_resource_variable_fills_up_and_is_fresh_for_each_sample(quantfold, tmp_path, in_loop, flags, additions):
    model, total = summing_model(in_loop)
    tensors = calibrate(quantfold, tmp_path, model, {"x": SAMPLES}, "--threads", 1, *flags)
    assert_describes(tensors[total], [1 + SAMPLES * (n + 1) for n in range(additions)])


@pytest.mark.parametrize("set_has_initializer", [False, True])
def test_no_sample_sees_what_another_signature_left_in_a_variable(quantfold, tmp_path, set_has_initializer):
    model = builder.Model()
    writer, reader = model.main, model.subgraph("reader")
    if set_has_initializer:
        start = model.subgraph("start")
        start.op("ASSIGN_VARIABLE", [handle(start), start.constant(np.ones((1, 4), np.float32))], [])
        writer.op("CALL_ONCE", [], [], initSubgraphIndex=start.index)
    x = writer.input([1, 4], name="x")
    writer.op("ASSIGN_VARIABLE", [handle(writer), x], [])
    writer.output(doubled := scaled(writer, x, 2))
    reader.output(add_to_total(reader, reader.input([1, 4], name="x")))
    model.signature("set", writer)
    model.signature("get", reader)
    assert_describes(calibrate(quantfold, tmp_path, model, {"set/x": SAMPLES}, "--steps", 1)[0, doubled], SAMPLES * 2)

    np.savez(tmp_path / "both.npz", **{"set/x": SAMPLES, "get/x": SAMPLES})
    files = [model.save(tmp_path / "both.tflite"), tmp_path / "both.npz", "-o", tmp_path / "both.json"]
    error = quantfold("calibrate", *files, "--threads", 1, status=1).stderr
    assert "sample 0 of 'get': a resource variable is read before it has a value" in error


def test_a_time_axis_makes_a_sample_a_sequence(quantfold, tmp_path):
    model, total = summing_model(in_loop=False)
    sequences = np.random.default_rng(1).standard_normal((3, 6, 1, 4), np.float32)
    tensors = calibrate(quantfold, tmp_path, model, {"x": sequences}, "--threads", 1)
    assert_describes(tensors[total], 1 + sequences.cumsum(1))


def lstm_model(op, shape, features, **options):
    """Returns the model, its result and cell tensors, and its projection."""
    rng, g, cells = np.random.default_rng(0), builder.Model().main, 6
    width = 5 if "projection" in features else cells
    batch = shape[1] if options.get("timeMajor") else shape[0]

    def gates(*size, present=True):
        arrays = [rng.standard_normal(size, np.float32) for _ in range(4)]
        return [g.constant(a) if present and (i or "coupled" not in features) else None for i, a in enumerate(arrays)]

    projection = rng.standard_normal((width, cells), np.float32), rng.standard_normal(width, np.float32)
    inputs = [g.input(shape, name="x"), *gates(cells, shape[-1]), *gates(cells, width)]
    inputs += gates(cells, present="peepholes" in features)[:3] + gates(cells)
    inputs += [g.constant(array) if "projection" in features else None for array in projection]
    inputs += [g.variable([batch, width]), g.variable([batch, cells]), *gates(cells, present="norm" in features)]
    y = g.op(op, inputs, g.tensor([*shape[:-1], width]), **{"fusedActivationFunction": builder.TANH, **options})
    g.output(y)
    return g.model, y, inputs[19], projection


@pytest.mark.parametrize(
    ("op", "shape", "features", "options"),
    [
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [2, 34, 3], "", {}),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [1, -1, 3], "", {}),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [7, 2, 3], "coupled peepholes", {"timeMajor": True, "cellClip": 0.5}),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [1, 4, 3], "projection norm", {}),
        ("LSTM", [2, 3], "peepholes norm", {}),
        ("LSTM", [2, 3], "projection", {"fusedActivationFunction": builder.RELU6, "cellClip": 1.0}),
    ],
)
def test_an_expanded_lstm_agrees_with_the_fused_kernel(quantfold, tmp_path, op, shape, features, options):
    model, y, cell, (weights, bias) = lstm_model(op, shape, features, **options)
    samples = np.random.default_rng(1).standard_normal((3, *(5 if size < 0 else size for size in shape)), np.float32)
    tensors = calibrate(quantfold, tmp_path, model, {"x": samples}, "--steps", 2, "--threads", 1)
    if "projection" in features:
        np.testing.assert_allclose(weights @ means(tensors[0, y, "hidden"]) + bias, means(tensors[0, y]), atol=1e-4)
    else:
        assert_same_values(tensors[0, y, "hidden"], tensors[0, y])
    if op == "LSTM":
        assert_same_values(tensors[0, y, "cell"], tensors[0, cell])
    assert ((0, y, "input_gate") in tensors) == ("coupled" not in features)
    assert tensors[0, y, "forget_gate"]["finite"] == tensors[0, y, "cell"]["finite"]


def test_variable_tensors_are_fresh_for_each_sample(quantfold, tmp_path):
    model, y, _, _ = lstm_model("UNIDIRECTIONAL_SEQUENCE_LSTM", [1, 4, 3], "")
    samples = np.random.default_rng(1).standard_normal((4, 1, 4, 3), np.float32)
    tensors = calibrate(quantfold, tmp_path, model, {"x": samples}, "--steps", 1, "--threads", 1)
    assert_describes(tensors[0, y], [litert.run(model, sample)[0] for sample in samples])


def test_random_numbers_do_not_depend_on_the_order(quantfold, tmp_path):
    g = builder.Model().main
    noise = g.op(
        "RANDOM_STANDARD_NORMAL", [g.constant([1, 4], np.int32)], g.tensor([1, 4]), builder.schema.RandomOptionsT()
    )
    g.output(g.op("MUL", [g.input([1, 4], name="x"), noise], g.tensor([1, 4])))
    forwards, backwards = (
        calibrate(quantfold, tmp_path, g.model, {"x": x}, "--threads", 1) for x in (SAMPLES, SAMPLES[::-1])
    )
    assert forwards == backwards
    assert forwards[0, noise]["min"] < forwards[0, noise]["max"]


@pytest.mark.parametrize(("dtype", "quant"), [(np.float16, None), (np.int8, (0.5, 0)), (np.int8, ([0.5] * 4, 0, 1))])
def test_values_that_follow_from_constants_alone_are_real(quantfold, tmp_path, dtype, quant):
    g, stored = builder.Model().main, np.array([[1, -2, 3, 4]], dtype)
    unpacked = g.op("DEQUANTIZE", [g.constant(stored, quant=quant)], g.tensor([1, 4]))
    reshaped = g.op("RESHAPE", [unpacked, g.constant([4, 1], np.int32)], g.tensor([4, 1]))
    plain = g.op("RESHAPE", [g.constant(SAMPLES[0]), g.constant([2, 2], np.int32)], g.tensor([2, 2]))
    tripled = scaled(g, g.constant(SAMPLES[0]), 3)
    looped = loop(g, unpacked, 2, lambda body, value: scaled(body, value, 2))
    g.output(g.op("ADD", [g.input([1, 4], name="x"), looped], g.tensor([1, 4])), reshaped, plain, tripled)
    tensors, real = calibrate(quantfold, tmp_path, g.model, {"x": SAMPLES[:1]}), stored * (0.5 if quant else 1)
    expected = {
        unpacked: real,
        reshaped: real.T,
        plain: SAMPLES[0].reshape(2, 2),
        tripled: SAMPLES[0] * 3,
        looped: real * 4,
    }
    if dtype == np.float16:  # The passes read such a constant themselves.
        assert (0, unpacked) not in tensors
        del expected[unpacked]
    for tensor, values in expected.items():
        assert_describes(tensors[0, tensor], values)


def test_a_handle_may_be_passed_through_a_loop_into_a_branch(quantfold, tmp_path):
    g = builder.Model().main
    start, condition, body, then, otherwise = map(g.model.subgraph, ("start", "condition", "body", "then", "otherwise"))
    start.op("ASSIGN_VARIABLE", [handle(start), start.constant(np.ones((1, 4), np.float32))], [])

    def add_input(graph):
        variable, x = graph.input([], "RESOURCE"), graph.input([1, 4])
        total = graph.op("ADD", [graph.op("READ_VARIABLE", [variable], graph.tensor([1, 4])), x], graph.tensor([1, 4]))
        graph.op("ASSIGN_VARIABLE", [variable, total], [])
        return variable, x, total

    condition.input([], "RESOURCE"), condition.input([1, 4])
    condition.output(
        condition.op(
            "LESS", [condition.input([], np.int32), condition.constant(np.int32(2))], condition.tensor([], bool)
        )
    )
    *carried, in_body = add_input(body)
    body.output(
        *carried, body.op("ADD", [body.input([], np.int32), body.constant(np.int32(1))], body.tensor([], np.int32))
    )
    then.output(in_then := add_input(then)[2])
    otherwise.output(add_input(otherwise)[2])

    g.op("CALL_ONCE", [], [], initSubgraphIndex=start.index)
    results = [g.tensor([], "RESOURCE"), g.tensor([1, 4]), g.tensor([], np.int32)]
    operands = [handle(g), g.input([1, 4], name="x"), g.constant(np.int32(0))]
    g.op("WHILE", operands, results, condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    branches = {"thenSubgraphIndex": then.index, "elseSubgraphIndex": otherwise.index}
    g.output(g.op("IF", [g.constant([True]), *results[:2]], g.tensor([1, 4]), **branches))
    tensors = calibrate(quantfold, tmp_path, g.model, {"x": SAMPLES}, "--steps", 2, "--threads", 1)
    assert_describes(tensors[body.index, in_body], [1 + SAMPLES * n for n in (1, 2, 4, 5)])
    assert_describes(tensors[then.index, in_then], [1 + SAMPLES * n for n in (3, 6)])


def test_a_loop_that_cannot_be_cut_out_runs_whole(quantfold, tmp_path):
    model, y, _, _ = lstm_model("LSTM", [1, 4], "projection")
    g = model.main
    x, state, halves = g.table.inputs[0], g.table.operators[0].inputs[18], []

    def halve(body, value):
        halves.append((body.index, scaled(body, value, 0.5)))
        return halves[0][1]

    looped = loop(g, x, 2, halve)
    again = g.op("NEG", [state], g.tensor([1, 5]))  # The variable is in use on both sides of the loop.
    g.output(looped, again)
    tensors = calibrate(quantfold, tmp_path, model, {"x": SAMPLES}, "--steps", 1, "--threads", 1)
    assert halves[0] not in tensors
    assert_describes(tensors[0, looped], SAMPLES / 4)
    assert tensors[0, y]["finite"] == tensors[0, again]["finite"] == 25


def test_empty_tensors_and_strings_are_passed_over(quantfold, tmp_path):
    g = builder.Model().main
    x = g.input([1, 4], name="x")
    empty = g.op("SLICE", [x, g.constant([0, 0], np.int32), g.constant([1, 0], np.int32)], g.tensor([1, 0]))
    joined = g.op(
        "CONCATENATION", [empty, loop(g, x, 1, lambda body, value: scaled(body, value, 2))], g.tensor([1, 4]), axis=1
    )
    word = g.tensor([1], "STRING", buffer=g.model.buffer(np.array([1, 12, 14], np.int32).tobytes() + b"hi"))
    g.output(joined, g.op("GATHER", [word, g.constant([0], np.int32)], g.tensor([1], "STRING")))
    tensors = calibrate(quantfold, tmp_path, g.model, {"x": SAMPLES})
    assert (0, empty) not in tensors
    assert_describes(tensors[0, joined], SAMPLES * 2)
