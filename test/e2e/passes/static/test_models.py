"""Whole models under int8 and int16x8, in LiteRT: what breaks other tools, and the flags."""

import json

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime as micro

from e2e.passes.static.one_op_models import Sampled, lstm
from e2e.passes.static.quantizing import Quantized
from support import builder, litert

SCHEMES = ["int8", "int16x8"]
ROW = [1, 8]


@pytest.fixture
def quantize(quantfold, tmp_path):
    return lambda model, *flags, **keywords: Quantized(quantfold, tmp_path, model, *flags, **keywords)


def dense(m, x, shape=ROW, g=None, name=None):
    g = g or m.graph
    weights, bias = (g.constant(m.rng.normal(0, 0.3, size), np.float32) for size in [(shape[-1], 8), shape[-1]])
    return g.op("FULLY_CONNECTED", [x, weights, bias], g.tensor(shape, name=name), keepNumDims=True)


def apply(m, name, *inputs, shape=ROW, g=None, **fields):
    g = g or m.graph
    return g.op(name, list(inputs), g.tensor(shape), **fields)


def float_ops(result):
    graphs = range(len(result.table.subgraphs))
    return [op for graph in graphs for op in result.ops(graph) if op.endswith("FLOAT32") and "DEQUANTIZE" not in op]


def with_masks(m, scores):
    """Adds a softmax of the scores for each way in which models mask them."""

    def keep():
        flags = m.rng.random([m.SAMPLES, *ROW]) < 0.6
        flags[..., 0] = True
        return flags

    def gate():
        return apply(m, "SUB", m.floats(1), m.fed(keep().astype(np.float32)))

    lowest = np.finfo(np.float32).min
    selected = apply(m, "SELECT_V2", m.fed(keep()), m.floats(0), m.floats(-np.inf))
    for masked in [
        apply(m, "ADD", scores, apply(m, "MUL", gate(), m.floats(-1e4))),
        apply(m, "SUB", scores, apply(m, "MUL", m.floats(1e9), gate())),
        apply(m, "ADD", scores, selected),
        apply(m, "MUL", apply(m, "ADD", selected, scores), m.floats(0.5)),
        apply(m, "SELECT_V2", m.fed(keep()), scores, m.floats(lowest)),
        apply(m, "SELECT_V2", m.fed(keep()), scores, m.floats(-1000)),
        apply(m, "ADD", scores, m.floats([0] * 5 + [-100] * 3)),
        apply(m, "ADD", scores, apply(m, "MUL", gate(), m.floats([-1000] * 8))),
        apply(m, "ADD", scores, m.fed(np.where(keep(), 0, -np.inf).astype(np.float32))),
        apply(m, "ADD", scores, m.fed(np.where(keep(), 0, lowest).astype(np.float32))),
    ]:
        m.graph.output(apply(m, "SOFTMAX", masked, beta=1.0))
    m.graph.output(apply(m, "LOGISTIC", apply(m, "SELECT_V2", m.fed(keep()), scores, m.floats(-1e9))))
    largest = apply(m, "SELECT_V2", m.fed(keep()), scores, m.floats(-1e9))
    m.graph.output(apply(m, "REDUCE_MAX", largest, m.ints([1]), shape=[1]))


@pytest.mark.parametrize(("scheme", "floor"), [("int8", 27), ("int16x8", 38)])
def test_masks_stay_intact_in_integers(quantize, scheme, floor):
    m = Sampled()
    with_masks(m, dense(m, m.real(ROW)))
    result = quantize(m, "--strict", scheme=scheme)
    assert result.worst_sqnr() >= floor


def test_values_that_no_bound_can_replace_keep_their_effect(quantize):
    m = Sampled()
    scores, halves = dense(m, m.real(ROW)), m.graph.constant([[True] * 4 + [False] * 4])

    def padded(value, reduce, size):
        rows = apply(
            m,
            "RESHAPE",
            apply(m, "SELECT_V2", halves, scores, m.floats(value)),
            m.ints([size, -1]),
            shape=[size, 8 // size],
        )
        return apply(m, reduce, rows, m.ints([1]), shape=[size])

    wide = apply(m, "MUL", scores, m.floats(50))
    m.graph.output(
        padded(1e4, "REDUCE_MIN", 1),
        padded(-100, "REDUCE_MAX", 2),  # The second row is all padding.
        apply(m, "REDUCE_MAX", apply(m, "ADD", wide, m.floats([0] + [-100] * 7)), m.ints([1]), shape=[1]),
        apply(m, "EXP", apply(m, "ADD", scores, m.floats([0] * 5 + [-1000] * 3))),
        apply(m, "LOG_SOFTMAX", wide),
    )
    assert quantize(m).worst_sqnr() >= 25


def test_a_mask_may_be_handed_to_a_branch(quantize):
    m = Sampled()
    body = m.model.subgraph("attend")
    body.output(apply(m, "SOFTMAX", apply(m, "ADD", body.input(ROW), body.input(ROW), g=body), g=body, beta=1.0))
    operands = m.flags([1]), dense(m, m.real(ROW)), m.floats([[0] * 5 + [-1e9] * 3])
    m.graph.output(apply(m, "IF", *operands, thenSubgraphIndex=body.index, elseSubgraphIndex=body.index))
    assert quantize(m).worst_sqnr() >= 27


@pytest.mark.parametrize("scheme", SCHEMES)
def test_dead_and_constant_activations_run(quantize, scheme):
    m = Sampled()
    x = m.real(ROW)
    live, dead = dense(m, x), apply(m, "RELU", apply(m, "SUB", x, m.floats(9)))
    cancelled = apply(m, "SUB", live, live)
    for term in [dead, cancelled, dense(m, dead), apply(m, "MUL", dead, live), dense(m, m.floats(np.ones(ROW)))]:
        m.graph.output(apply(m, "ADD", live, term))
    m.graph.output(apply(m, "SOFTMAX", cancelled, beta=1.0))
    assert quantize(m, "--strict", scheme=scheme).worst_sqnr() >= 30


def test_division_has_no_garbage_near_zero(quantize):
    m = Sampled()
    m.op("DIV", [m.real([1, 512]), m.real([1, 512], 0.25, 3)], [1, 512])
    assert quantize(m, "--strict").worst_sqnr() >= 25


@pytest.mark.parametrize("name", ["UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM"])
def test_every_form_of_lstm_is_integer(quantize, name):
    m = Sampled()
    for form in [{"coupled"}, {"peepholes"}, {"projection"}, {"layer_norm"}, {"coupled", "projection", "layer_norm"}]:
        lstm(m, name, **dict.fromkeys(form, True))
    assert quantize(m, "--strict").worst_sqnr() >= 25


def test_lstm_is_whole_or_not_at_all(quantize):
    m = Sampled()
    lstm(m, "UNIDIRECTIONAL_SEQUENCE_LSTM")
    m.graph.output(dense(m, m.real(ROW)))
    m.model.table.buffers[m.graph.table.tensors[3].buffer].data = np.full(96, np.inf, np.float32).view(np.uint8)
    result = quantize(m)
    graph = result.table.subgraphs[0]
    (op,) = (op for op in graph.operators if "LSTM" in builder.op_name(result.table, op))
    assert {builder.type_name(graph.tensors[i]) for i in op.inputs if i >= 0} == {"FLOAT32"}


def loop(m, x):
    """Six steps of total += tanh(dense(x + total))."""
    condition, body = m.model.subgraph("condition"), m.model.subgraph("body")
    step, *_ = condition.input([], np.int32), condition.input(ROW), condition.input(ROW)
    condition.output(condition.op("LESS", [step, condition.constant(6, np.int32)], condition.tensor([], np.bool_)))
    step, same, total = body.input([], np.int32), body.input(ROW), body.input(ROW)
    term = apply(m, "TANH", dense(m, apply(m, "ADD", same, total, g=body), g=body), g=body)
    next_step = body.op("ADD", [step, body.constant(1, np.int32)], body.tensor([], np.int32))
    body.output(next_step, same, apply(m, "ADD", total, term, g=body))
    results = [m.graph.tensor([], np.int32), m.graph.tensor(ROW), m.graph.tensor(ROW)]
    operands = [m.ints(0), x, m.floats(np.zeros(ROW))]
    return m.graph.op("WHILE", operands, results, condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)[2]


def layer(m, name):
    g = m.model.subgraph(name)
    g.output(dense(m, g.input(ROW), g=g))
    return g.index


def branch(m, x, condition):
    return apply(m, "IF", condition, x, thenSubgraphIndex=layer(m, "then"), elseSubgraphIndex=layer(m, "else"))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_bodies_run_in_integers(quantize, scheme):
    m = Sampled()
    x = dense(m, m.real(ROW))
    options = builder.schema.StableHLOCompositeOptionsT()
    options.name, options.decompositionSubgraphIndex, options.compositeAttributes = "test.layer", layer(m, "inner"), [0]
    m.graph.output(loop(m, x), branch(m, x, m.flags([1])), apply(m, "STABLEHLO_COMPOSITE", x, options=options))
    result = quantize(m, "--strict", scheme=scheme)
    assert not float_ops(result)
    assert all("DEQUANTIZE:FLOAT32" not in result.ops(graph) for graph in range(1, len(result.table.subgraphs)))
    assert min(result.sqnrs("optimized") + result.sqnrs("xnnpack")) >= 22


def test_a_branch_that_no_sample_takes_stays_float(quantize):
    m = Sampled()
    m.graph.output(branch(m, dense(m, m.real(ROW)), m.fed(np.ones([m.SAMPLES, 1], bool))))
    result = quantize(m)
    assert "FULLY_CONNECTED:INT8" in result.ops(1)
    assert "FULLY_CONNECTED:FLOAT32" in result.ops(2)
    assert min(result.sqnrs(samples=m.samples | {"x1": ~m.samples["x1"]})) >= 30


def two_layers():
    m = Sampled()
    m.graph.output(dense(m, apply(m, "SIN", dense(m, m.real(ROW, 0, 2), name="first")), name="second"))
    return m


def test_an_op_without_a_kernel_is_named_or_refused(quantize):
    assert "'tfl.sin' op" in (refused := quantize(two_layers(), "--strict", status=1)).done.stderr
    assert not refused.path.exists()
    result = quantize(two_layers())
    assert result.ops()[2:5] == ["DEQUANTIZE:FLOAT32", "SIN:FLOAT32", "QUANTIZE:INT8"]
    assert "it has no integer kernel" in result.done.stdout


@pytest.mark.parametrize(
    ("scheme", "io_type"), [("int8", "int8"), ("int8", "uint8"), ("int8", "int16"), ("int16x8", "uint8")]
)
def test_io_type_reaches_every_input_and_output(quantize, scheme, io_type):
    m = two_layers()
    passed = m.real(ROW)
    m.graph.output(apply(m, "COS", m.real(ROW)), passed, m.floats([1, 2]))
    result = quantize(m, "--io-type", io_type, scheme=scheme)
    before, after = m.graph.table, result.table.subgraphs[0]
    ports = [after.tensors[i] for i in [*after.inputs, *after.outputs]]
    assert {builder.type_name(tensor) for tensor in ports} == {io_type.upper()}
    assert [tensor.name.decode() for tensor in ports] == [
        before.tensors[i].name for i in before.inputs + before.outputs
    ]
    assert result.worst_sqnr() >= 30


def test_io_type_holds_when_no_op_is_integer(quantize):
    m = Sampled()
    m.op("SIN", [m.real(ROW)], ROW)
    assert quantize(m, "--io-type", "int8").ops() == ["DEQUANTIZE:FLOAT32", "SIN:FLOAT32", "QUANTIZE:INT8"]


def test_range_by_hand(quantize):
    table = quantize(two_layers(), "--io-type", "uint8", "--range", "x0=0:255").table
    image = builder.tensor_named(table, "x0").quantization
    assert (image.scale[0], image.zeroPoint[0]) == (1, 0)


def test_a_narrow_range_by_hand_passes_through_a_reshape(quantize):
    m = Sampled()
    m.graph.output(dense(m, apply(m, "RESHAPE", m.real(ROW), m.ints(ROW))))
    assert quantize(m, "--range", "x0=0:1").ops().count("QUANTIZE:INT8") == 1


def test_skip_and_per_tensor(quantize):
    result = quantize(two_layers(), "--skip", "^first$", "--per-tensor")
    assert [op for op in result.ops() if "FULLY" in op] == ["FULLY_CONNECTED:FLOAT32", "FULLY_CONNECTED:INT8"]
    scales = [tensor.quantization.scale for tensor in result.table.subgraphs[0].tensors if tensor.quantization]
    assert {len(scale) for scale in scales if scale is not None} == {1}


def test_widths_meet_with_one_conversion_each(quantize, tmp_path):
    m = Sampled()
    x = m.real(ROW)
    for name in ["narrow", "wide", "wide too", "float", "narrow too"]:
        x = apply(m, "RESHAPE", dense(m, x, name=name), m.ints(ROW))
    m.graph.output(x)
    rules = [{"name": "^wide", "scheme": "int16x8"}, {"name": "^float", "scheme": "weight-int8", "min_elements": 0}]
    recipe = {"format": "quantfold-recipe", "version": 1, "default": {"scheme": "int8"}, "rules": rules}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    result = quantize(m, "--recipe", tmp_path / "recipe.json", scheme=None)
    layers = [op.removeprefix("FULLY_CONNECTED:") for op in result.ops() if "FULLY" in op]
    assert layers == ["INT8", "INT16", "INT16", "FLOAT32", "INT8"]
    assert [op for op in result.ops() if op.startswith("QUANTIZE")] == [
        "QUANTIZE:INT8",
        "QUANTIZE:INT16",
        "QUANTIZE:INT8",
    ]
    assert result.worst_sqnr() >= 30


@pytest.mark.parametrize("lookup", ["GATHER", "EMBEDDING_LOOKUP"])
def test_a_tied_table_is_stored_once(quantize, lookup):
    m = Sampled()
    table, ids = m.weights(300, 8), m.indices([1], 300)
    rows = apply(m, lookup, *([table, ids] if lookup == "GATHER" else [ids, table]))
    m.op("FULLY_CONNECTED", [rows, table, None], [1, 300])
    result = quantize(m)
    assert [len(buffer.data) for buffer in result.table.buffers if buffer.data is not None].count(300 * 8) == 1
    assert result.worst_sqnr() >= 30


def test_example_runs_in_litert_micro(quantfold, root, tmp_path):
    example, out = root / "examples" / "waveforms", tmp_path / "out.tflite"
    model = example / "model.tflite"
    quantfold(
        "quantize", model, "-o", out, "--scheme", "int8", "--strict", "--calibration", example / "calibration.npz"
    )
    (samples,) = np.load(example / "evaluation.npz").values()
    board, expected, actual = micro.Interpreter.from_file(str(out)), [], []
    for sample in samples[:20].astype(np.float32).reshape(-1, *board.get_input_details(0)["shape"]):
        board.reset()
        board.set_input(sample, 0)
        board.invoke()
        actual.append(board.get_output(0))
        expected += litert.run(model, sample)
    assert litert.sqnr(expected, actual) >= 20


def test_outliers_do_not_round_the_other_values_to_zero(quantize):
    m = Sampled()
    stream = apply(m, "ADD", dense(m, m.real(ROW)), m.floats([3000] + [0] * 7))
    m.graph.output(dense(m, apply(m, "MUL", stream, m.floats([1e-3] + [1] * 7))))
    result = quantize(m)
    assert float_ops(result) == ["ADD:FLOAT32", "MUL:FLOAT32"]
    assert result.worst_sqnr() > 30
    assert float_ops(quantize(m, "--strict")) == float_ops(quantize(m, scheme="int16x8")) == []
