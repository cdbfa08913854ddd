"""What export derives for a model that has changed, and how it answers malformed IR."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support import builder, litert, odd_models


@pytest.fixture
def quantize(quantfold, tmp_path):
    def run(model, *flags):
        (tmp_path / "float.tflite").write_bytes(builder.content(model))
        quantfold("quantize", tmp_path / "float.tflite", "-o", tmp_path / "out.tflite", *flags)
        return (tmp_path / "out.tflite").read_bytes()

    return run


@pytest.fixture
def export(quantfold, tmp_path):
    def run(text, status=0):
        (tmp_path / "in.mlir").write_text(text)
        done = quantfold("export", tmp_path / "in.mlir", "-o", tmp_path / "out.tflite", status=status)
        assert (tmp_path / "out.tflite").exists() == (status == 0)
        return done.stderr if status else builder.read(tmp_path / "out.tflite")

    return run


def versions(table):
    operators = [op for graph in table.subgraphs for op in graph.operators]
    return {builder.op_name(table, op): table.operatorCodes[op.opcodeIndex].version for op in operators}


def metadata(table):
    return {entry.name.decode(): table.buffers[entry.buffer].data.tobytes() for entry in table.metadata}


@pytest.mark.parametrize(
    ("flags", "expected", "runtime"),
    [
        ([], {"FULLY_CONNECTED": 12}, "2.17.0"),
        (["--per-tensor"], {"FULLY_CONNECTED": 9}, "2.3.0"),
        (["--scheme", "weight-int8"], {"FULLY_CONNECTED": 1, "DEQUANTIZE": 5}, "2.7.0"),
        (["--scheme", "weight-int4"], {"FULLY_CONNECTED": 1, "DEQUANTIZE": 6}, "2.18.0"),
        (["--scheme", "float16"], {"FULLY_CONNECTED": 1, "DEQUANTIZE": 3}, "1.15.0"),
    ],
)
def test_versions_are_raised(quantize, flags, expected, runtime):
    model = odd_models.dense()
    model.metadata("min_runtime_version", b"1.5.0".ljust(16, b"\0"))
    table = builder.read(quantize(model, *flags))
    assert versions(table) == expected
    assert metadata(table) == {"min_runtime_version": runtime.encode().ljust(16, b"\0")}


def test_derived_metadata_follows_the_ops(quantize):
    model = odd_models.dense()
    model.metadata("min_runtime_version", b"2.99.0")
    model.metadata("OfflineMemoryAllocation", bytes(32))
    model.metadata("model_control_dependencies", bytes([1, 1, 1, 0, 2]))  # One edge, from op 0 to op 1.
    model.metadata("labels", b"cat")
    table = builder.read(quantize(model, "--scheme", "float16"))
    dense = [position for position, name in enumerate(builder.op_names(table)) if name == "FULLY_CONNECTED"]
    assert dense != [0, 1]
    assert metadata(table) == {
        "min_runtime_version": b"2.99.0",
        "model_control_dependencies": bytes([1, 1, 1, 2 * dense[0], 2 * dense[1]]),
        "labels": b"cat",
    }


@pytest.mark.parametrize("width", [32, 256])
@pytest.mark.parametrize(
    ("scheme", "sizes"), [("dynamic-int8", [1]), ("float16", [2]), ("dynamic-int4", [1 / 16, 1 / 2])]
)
def test_tied_weights_are_stored_once_across_subgraphs(quantize, width, scheme, sizes):
    model = odd_models.dense(width)
    g = model.subgraph("other")
    tied = g.tensor([width, width], buffer=model.main.table.tensors[1].buffer)
    g.output(g.op("FULLY_CONNECTED", [g.input([2, width]), tied, None], g.tensor([2, width])))
    model.signature("other", g)
    table = builder.read(quantize(model, "--scheme", scheme))
    assert sorted(len(buffer.data) / width**2 for buffer in table.buffers if buffer.data is not None) == sizes


def test_buffers_outside_the_flatbuffer_give_the_same_numbers(quantize):
    model = odd_models.dense(128)
    inside, outside = quantize(model), quantize(odd_models.outside(model))
    inputs = litert.random_inputs(model)
    assert len(outside) < len(model.bytes()) / 3
    np.testing.assert_array_equal(litert.run(outside, inputs), litert.run(inside, inputs))


def function(*lines, argument="tensor<2xf32>", attributes=""):
    body = "\n".join(lines)
    header = f"func.func @main(%x: {argument}) -> {argument}"
    return f"module {attributes} {{\n{header} {{\n{body}\nreturn %x : {argument}\n}}\n}}"


def unary(name, attributes="", result="tensor<2xf32>"):
    return function(f'%y = "{name}"(%x) {attributes} : (tensor<2xf32>) -> {result}')


def reads(value, tensor):
    constant = f'%c = "tfl.pseudo_const"() <{{value = {value}}}> : () -> {tensor}'
    return function(constant, f'%y = "tfl.abs"(%c) : ({tensor}) -> {tensor}')


def test_the_converters_ir_needs_no_attributes_of_ours(export):
    table = export("""
      func.func @main(%x: tensor<?x2xf32> {tf_saved_model.index_path = ["in"]})
          -> (tensor<?xi64> {tf_saved_model.index_path = ["out"]})
          attributes {tf.entry_function = {inputs = "a", outputs = "b"}, tf_saved_model.exported_names = ["serve"]} {
        %axis = arith.constant dense<1> : tensor<i32>
        %seen = "quantfork.stats"(%x) {layerStats = dense<[-1.0, 2.0]> : tensor<2xf32>}
            : (tensor<?x2xf32>) -> tensor<?x2xf32>
        %y = "tfl.arg_max"(%seen, %axis) : (tensor<?x2xf32>, tensor<i32>) -> tensor<?xi64>
        return %y : tensor<?xi64>
      }""")
    assert builder.tensor_named(table, "a").quantization.max == [2]
    assert builder.tensor_named(table, "b").shapeSignature == [-1]
    result = litert.run_signature(table, {"in": np.array([[1, 2], [4, 3]], np.float32)}, "serve")
    assert result["out"].tolist() == [1, 0]


def test_an_int32_bias_of_an_int16_op_is_declared(export):
    x, w, b = (f"tensor<1x1x!quant.uniform<i{bits}:f32, 1.0>>" for bits in (16, 8, 32))
    table = export(f"""
      func.func @main(%x: {x}, %w: {w}, %b: {b}) -> {x} {{
        %y = "tfl.fully_connected"(%x, %w, %b) : ({x}, {w}, {b}) -> {x}
        return %y : {x}
      }}""")
    assert table.subgraphs[0].operators[0].builtinOptions.quantizedBiasType == builder.tensor_type(np.int32)
    assert versions(table) == {"FULLY_CONNECTED": 11}


def test_a_composites_attributes_become_a_flexbuffer(export):
    attributes = '{scale = 0.5 : f32, on = true, axes = [1, -2], mode = "fast", empty = {}}'
    table = export(unary("stablehlo.composite", f"<{{composite_attributes = {attributes}, decomposition = -1}}>"))
    written = flexbuffers.Loads(table.subgraphs[0].operators[0].builtinOptions2.compositeAttributes.tobytes())
    assert written == {"scale": 0.5, "on": True, "axes": [1, -2], "mode": "fast", "empty": {}}


def test_a_copied_dictionary_leaves_the_name_to_the_output(export):
    op = '"tfl.abs"(%x) {qf.tensors = [{index = 1 : i32, name = "y"}]} : (tensor<2xf32>) -> tensor<2xf32>'
    graph = export(function(f"%a = {op}", f"%b = {op}").replace("return %x", "return %b")).subgraphs[0]
    names = [tensor.name for tensor in graph.tensors]
    assert names[graph.outputs[0]] == b"y"
    assert len(set(names)) == 3


MALFORMED = {
    "line 3, column 6: tfl.magic: a .tflite file has no such op": unary("tfl.magic"),
    "tfl.softmax: it lacks the attribute 'beta'": unary("tfl.softmax"),
    "'beta': it must be a float": unary("tfl.softmax", '<{beta = "1"}>'),
    "'axis': it must be an integer": unary("tfl.one_hot", "<{axis = 1.0}>"),
    "does not fit in 32 bits": unary("tfl.one_hot", "<{axis = 5000000000}>"),
    "a member of ActivationFunctionType": unary("tfl.l2_normalization", '<{fused_activation_function = "X"}>'),
    "'squeeze_dims': it must be an array": unary("tfl.squeeze", "<{squeeze_dims = 1}>"),
    "tfl.conv_2d: it needs at least 2 operands": unary("tfl.conv_2d"),
    "no tensor of its type": unary("tfl.abs", result="f32"),
    "has no tensor of its": unary("tfl.abs", result="tensor<2xi7>"),
    "rank is over the limit": unary("tfl.abs", result=f"tensor<{'1x' * 17}f32>"),
    "a size of 3000000000": unary("tfl.abs", result="tensor<3000000000xf32>"),
    "a scale for each index": unary("tfl.quantize", result="tensor<2x!quant.uniform<i8:f32:0, {1.0, 1.0, 1.0}>>"),
    "lacks the string 'custom_code'": unary("tfl.custom"),
    "'custom_option' must be": unary("tfl.custom", '<{custom_code = "a", custom_option = #tfl<const_bytes : "0xZZ">}>'),
    "no function 'gone'": unary("tfl.call_once", '<{session_init_function = "gone"}>'),
    "may hold only booleans": unary("stablehlo.composite", "<{decomposition = -1, composite_attributes = {a = f32}}>"),
    "two regions must only": unary("tfl.while", "({}, {})"),
    "regions have no form": unary("tfl.abs", "({})"),
    "has no type": unary("tfl.abs", "{qf.intermediates = [1]}"),
    "does not match its type": reads("dense<1.0> : tensor<3xf32>", "tensor<2xf32>"),
    "was elided": reads("dense_resource<__elided__> : tensor<2xf32>", "tensor<2xf32>"),
    "too large to expand": reads("dense<1.0> : tensor<99999x99999xf32>", "tensor<99999x99999xf32>"),
    "have version 2": function(attributes="attributes {qf.version = 2}"),
    "names no op": function(attributes='attributes {qf.model = {operator_codes = [{builtin_code = "X"}]}}'),
    "must be one block": "func.func private @main()",
    "has no function": "module {}",
    "nest deeper": function(attributes="attributes {qf.a = " + "[" * 100000),
    "an affine map": "#m = affine_map<(d0) -> (" + "-" * 300000 + "d0)>",
    "line 1, column": "func.func {",
    "is empty": "",
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_malformed_ir_gives_a_diagnostic(export, cause):
    assert cause in export(MALFORMED[cause], status=1).partition("in.mlir: ")[2]
