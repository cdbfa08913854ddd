"""A foreign, damaged, unknown or oversized model gives one error that names the file and the cause."""

import struct

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support import builder, language_model, odd_models


def changed(pick, **fields):
    """The dense model, with these fields set on the object that `pick` finds in it."""
    model = odd_models.dense(8)
    vars(pick(model.table)).update(fields)
    return model.bytes()


def weights(model):
    return model.subgraphs[0].tensors[1]


def first_op(model):
    return model.subgraphs[0].operators[0]


def call_chain(length, last_callee):
    model = builder.Model()
    graphs = [model.main] + [model.subgraph(f"g{i}") for i in range(1, length)]
    for graph, callee in zip(graphs, [*range(1, length), last_callee], strict=True):
        graph.op("CALL_ONCE", [], [], initSubgraphIndex=callee)
    return model.bytes()


def table(writer, slots):
    writer.StartObject(max(slots) + 1)
    for slot, child in slots.items():
        writer.PrependUOffsetTRelativeSlot(slot, child, 0)
    return writer.EndObject()


def unknown_field():
    writer = flatbuffers.Builder()
    writer.Finish(table(writer, {20: writer.CreateString("new")}), b"TFL3")
    return bytes(writer.Output())


def shared_tables():
    """24 kB that stand for 9 million tensors."""
    writer = flatbuffers.Builder()
    child = table(writer, {3: writer.CreateString("t")})
    for slot in (0, 2):  # A subgraph's tensors, then the model's subgraphs.
        writer.StartVector(4, 3000, 4)
        for _ in range(3000):
            writer.PrependUOffsetTRelative(child)
        child = table(writer, {slot: writer.EndVector()})
    writer.Finish(child, b"TFL3")
    return bytes(writer.Output())


def repeated_scales():
    model = builder.Model()
    x = model.main.input([5000], np.int8, quant=(np.ones(5000), 0))
    model.main.op("ADD_N", [x] * 5000, model.main.tensor([1]))
    return model.bytes()


def loops_over_many_scales():
    model = builder.Model()
    body = model.subgraph("body")
    body.output(body.input([5000], np.int8, quant=(np.ones(5000), 0)))
    x = model.main.input([1])
    for _ in range(1000):
        model.main.op("WHILE", [x], x, condSubgraphIndex=1, bodySubgraphIndex=1)
    return model.bytes()


def compressed():
    model = odd_models.dense(8)
    model.metadata("COMPRESSION_METADATA", b"tables")
    return model.bytes()


CASES = {
    "the file is empty": lambda: b"",
    "Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "ONNX": lambda: b"\x08\x09\x12\x07pytorch\x1a\x052.1.0",
    "a frozen TensorFlow graph": lambda: b"\n\x14\n\x05input\x12\x0bPlaceholder",
    "Keras (HDF5)": lambda: b"\x89HDF\r\n\x1a\n" + bytes(20),
    "a Keras model": lambda: b"PK\3\4" + bytes(26) + b'metadata.json{"keras_version"',
    "a web page": lambda: b"<!DOCTYPE html>",
    "not a .tflite model": lambda: b"plain text, and some more",
    "truncated": lambda: odd_models.dense().bytes()[:-5000],
    "lie outside": lambda: odd_models.outside(odd_models.dense())[:-1],
    "schema version 4": lambda: changed(lambda m: m, version=4),
    "no subgraph": lambda: changed(lambda m: m, subgraphs=[]),
    "Model has a field 20": unknown_field,
    "OperatorCode.builtin_code is 999": lambda: changed(lambda m: m.operatorCodes[0], builtinCode=999),
    "Tensor.type is 99": lambda: changed(weights, type=99),
    "Operator.builtin_options_type is 250": lambda: changed(first_op, builtinOptionsType=250),
    "fused_activation_function is 9": lambda: changed(lambda m: first_op(m).builtinOptions, fusedActivationFunction=9),
    "tensor 77 does not exist": lambda: changed(first_op, inputs=[0, 77]),
    "tensor 78 does not exist": lambda: changed(lambda m: m.signatureDefs[0].inputs[0], tensorIndex=78),
    "buffer 77 does not exist": lambda: changed(weights, buffer=77),
    "operator code 77 does not exist": lambda: changed(first_op, opcodeIndex=77),
    "subgraph 77 does not exist": lambda: call_chain(1, 77),
    "tensor 79 does not exist": lambda: changed(
        weights, quantization=schema.QuantizationParametersT(detailsType=2, details=schema.BlockwiseQuantizationT(79))
    ),
    "needs 288 bytes, but its buffer holds 256": lambda: changed(weights, shape=[9, 8]),
    "limit of 2^48 elements": lambda: changed(weights, shape=[1 << 30, 0, 1 << 30, 16]),
    "17 dimensions": lambda: changed(weights, shape=[1] * 17),
    "calls itself": lambda: call_chain(3, 1),
    "nested subgraphs": lambda: call_chain(65, -1),
    "unfold": shared_tables,
    "repeated scales": repeated_scales,
    "scales and bytes of names": loops_over_many_scales,
    "COMPRESSION_METADATA": compressed,
}


@pytest.mark.parametrize("cause", CASES)
def test_a_bad_model_is_refused(quantfold, tmp_path, cause):
    model, output = tmp_path / "bad.tflite", tmp_path / "output"
    model.write_bytes(CASES[cause]())
    for command in (["import", "-o", output], ["quantize", "-o", output], ["inspect"]):
        done = quantfold(command[0], model, *command[1:], status=1)
        (line,) = done.stderr.splitlines()
        assert line.startswith(f"error: {model}: ")
        assert cause in line.removeprefix(f"error: {model}: ")
        assert list(tmp_path.iterdir()) == [model]


def test_the_deepest_calls_are_taken(quantfold, tmp_path):
    (tmp_path / "model.tflite").write_bytes(call_chain(64, -1))
    assert "64 subgraphs" in quantfold("inspect", tmp_path / "model.tflite").stdout


BUNDLE = language_model.bundle(odd_models.loop(), (1, b"data"))
BAD_BUNDLES = {
    "its header lies outside": BUNDLE[:40],
    "section 1 lies outside": BUNDLE[:-1],
    "format version 2": BUNDLE[:8] + b"\2" + BUNDLE[9:],
    "section 1 overlaps": BUNDLE.replace(struct.pack("<Q", 16384 + 4), struct.pack("<Q", 2 * 16384 + 1)),
    "section 1: not a .tflite": BUNDLE.replace(b"TFL3", b"TFL4"),
}


@pytest.mark.parametrize("cause", BAD_BUNDLES)
def test_a_bad_bundle_is_refused(quantfold, tmp_path, cause):
    (tmp_path / "bad.litertlm").write_bytes(BAD_BUNDLES[cause])
    assert cause in quantfold("inspect", tmp_path / "bad.litertlm", status=1).stderr.partition("bad.litertlm")[2]
