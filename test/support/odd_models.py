"""Models that use the corners of the file format. As a script, writes them to a folder as seeds for the fuzzer."""

import io
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from support import builder, language_model

OPS = [name for name in vars(schema.BuiltinOperator) if not name.startswith("_")]
OPTIONS = [
    name for union in (schema.BuiltinOptions, schema.BuiltinOptions2) for name in vars(union) if "Options" in name
]
TYPES = [name for name in vars(schema.TensorType) if not name.startswith("_")]
SOURCE = Path(schema.__file__).read_text()


def filled(table):
    """An options table with no field at its default. A 1 suits every enum, and is a subgraph's index."""
    options = getattr(schema, table + "T")()
    hints = SOURCE[SOURCE.index(f"\nclass {table}T(") :].partition("@classmethod")[0]
    for position, (field, hint) in enumerate(re.findall(r"self\.(\w+) = \w+  # type: (.*)", hints)):
        default = getattr(options, field)
        is_choice = re.search("(?i)type|mode|padding|function|format|subgraph|computations", field)
        number = 1 if is_choice else 7 + position
        values = {"bool": not default, "int": number, "float": 0.1 + position, "Optional[str]": f'a\0\n"{field}'}
        values |= {"Optional[List[int]]": [number, 1], "Optional[List[float]]": [-0.0, np.inf, 1e-45]}
        values |= {"Optional[List[bool]]": [True, False]}
        setattr(options, field, 0 if field == "compositeAttributesFormat" else values[hint])
    return options


def _with_callee():
    model = builder.Model()
    callee = model.subgraph("callee")
    callee.output(callee.input([2]))
    return model, model.main, model.main.input([2])


def every_op(options_of):
    """Each builtin op, with the options that `options_of` names for it."""
    model, g, x = _with_callee()
    for op in OPS:
        x = g.op("RELU", [x], g.tensor([2]))
        table = options_of(op)
        x = g.op(op, [x], g.tensor([2]), filled(table) if table else None, version=2)
        if op == "CUSTOM":
            model.table.operatorCodes[-1].customCode = "Mine"
    g.output(x)
    return model.bytes()


def every_table():
    """Each table of options, on an op that expects another."""
    model, g, x = _with_callee()
    for table in OPTIONS:
        x = g.op("MUL", [x, x], g.tensor([2]), filled(table))
    g.output(x)
    return model.bytes()


def every_type():
    model = builder.Model()
    g, rng = model.main, np.random.default_rng(0)
    bits = {"BOOL": 8, "STRING": 24, "RESOURCE": 8, "VARIANT": 8}
    for name in TYPES:
        for count in (1, 3, 301):
            size = (count * (bits.get(name) or int(re.search(r"\d+", name)[0])) + 7) // 8
            data = rng.integers(0, 2 if name == "BOOL" else 256, size, np.uint8)
            g.output(g.tensor([count], name, buffer=model.buffer(data)), g.input([count], name))
    g.output(g.constant(np.array([2, 0], np.uint8).view(bool)), g.constant(np.ones(9, bool)))
    g.output(g.constant(np.array([np.nan, -0.0], np.float32)), g.constant(np.full(2000, 0.5, np.float32)))
    return model.bytes()


def odd_tensors():
    model = builder.Model()
    g = model.main

    def tensor(shape, dtype=np.float32, data=None, /, **fields):
        index = g.tensor(shape, dtype, buffer=model.buffer(data) if data is not None else 0)
        vars(g.table.tensors[index]).update(fields)
        g.output(index)
        return index

    def quantized(shape, dtype=np.int8, data=None, **fields):
        return tensor(shape, dtype, data, quantization=schema.QuantizationParametersT(**fields))

    tensor([2], name=None)
    tensor([2], name=b"\xff\x1b[2J\0,")
    tensor([], hasRank=False)
    tensor([], shape=None)
    tensor([1, 5], shapeSignature=[-1, -1])
    tensor([1, 5], shapeSignature=[1, 5])
    tensor([1, 5], shapeSignature=[-1])
    tensor([1, 5], shape=[-1, 5])
    tensor([0, 3])
    tensor([2], data=bytes(range(40)))  # Longer than its tensor.
    tensor([2], data=bytes(range(8)), isVariable=True)
    tensor([2], externalBuffer=7)
    tensor([], "VARIANT", variantTensors=[schema.VariantSubTypeT([2, 3], schema.TensorType.INT8, True)])
    rows = schema.DimensionMetadataT(1, 0, 1, schema.Int32VectorT([0, 1, 1]), 2, schema.Uint16VectorT([3]))
    columns = schema.DimensionMetadataT(1, 4, 3, schema.Uint8VectorT([0, 200]))
    tensor([2, 4], data=bytes(4), sparsity=schema.SparsityParametersT([0, 1], [], [rows, columns]))

    quantized([2])
    quantized([2], min=[-1.0], max=[np.nan], scale=[], zeroPoint=[])
    quantized([2], scale=[0.0], zeroPoint=[0])
    quantized([2], scale=[1e-45], zeroPoint=[300])
    quantized([2], scale=[0.5], zeroPoint=[3], quantizedDimension=3)
    quantized([2], np.int32, scale=[0.5, 0.25], zeroPoint=[0, 0], quantizedDimension=3)
    quantized([2, 3], scale=[0.5, -1.0], zeroPoint=[0], quantizedDimension=0)
    quantized([2, 3], scale=[0.5, 0.25], zeroPoint=[0, 0], quantizedDimension=1)
    quantized([2], np.float32, scale=[0.5], zeroPoint=[0])
    quantized([2], np.int64, np.array([1 << 40, -5]), scale=[0.5, 0.25], zeroPoint=[0, 0])
    quantized([2], detailsType=1, details=schema.CustomQuantizationT([1, 2, 3]))
    scales = g.constant(np.ones((1, 2), np.float16))
    for details in (schema.BlockwiseQuantizationT(scales, -1, 32),) * 2 + (
        schema.BlockwiseQuantizationT(scales, 0, 32),
    ):
        quantized([1, 64], "INT4", bytes(32), detailsType=2, details=details)
    unused = g.constant(np.ones(2, np.float32))
    quantized([1, 64], detailsType=3, details=schema.MultiAxisQuantizationT(unused, -1, 0, [0, 1]))

    model.table.externalBufferGroups = [schema.ExternalBufferGroupT("weights.bin")]
    model.table.externalBuffers = [schema.ExternalBufferT(7, 0, 1 << 63, 8, "plain")]
    return model.bytes()


def odd_graph():
    model = builder.Model()
    g = model.main
    x, early, state = g.input([2], name="x"), g.tensor([2]), g.variable([2])
    g.table.inputs += [x, g.constant(np.ones(2, np.float32))]
    g.op("ADD", [x, early], state)  # Reads before the write, and writes to a variable.
    g.op("RELU", [state], early)
    g.op("RELU", [early], [early, -1], version=3)
    g.op("FULLY_CONNECTED", [x, x], g.tensor([2]), intermediates=[g.tensor([0]), early])
    g.op("RESHAPE", [x], g.tensor([2]), newShape=[2])
    g.op("ADD", [], [])
    vars(g.table.operators[-1]).update(builtinOptions=None, inputs=None, intermediates=[], debugMetadataIndex=4)
    g.op("CONV_2D", [x], g.tensor([2]))
    vars(g.table.operators[-1]).update(builtinOptions=None, builtinOptionsType=0, customOptions=[1])
    g.custom_op("Mine", [x], g.tensor([2]), b"\0\xff")
    g.table.operators[-1].mutatingVariableInputs = [True]
    g.output(early, early, x)

    twin = model.subgraph("main")
    twin.table.debugMetadataIndex, model.subgraph("").table.name = 3, None
    model.opcode("GELU")
    model.signature("b", inputs={"p": x}, outputs={"q": x, "inner": state})
    model.signature("a")
    model.buffer(b"unused")
    model.table.buffers += [schema.BufferT([]), schema.BufferT(None, 1, 1)]
    model.table.buffers[0].data = [9]
    for name in ("z", "a", "z", "", None):
        model.metadata(name, f"content {len(model.table.buffers)}".encode())
    model.table.metadataBuffer, model.table.description = [1], "odd"
    return model.bytes()


def dense(width=64):
    """Two fully connected ops with tied weights, which LiteRT can run."""
    model = builder.Model()
    g = model.main
    weights = np.random.default_rng(0).standard_normal((width, width), np.float32)
    x, shared = g.input([1, width], name="x"), model.buffer(weights)
    for _ in range(2):
        x = g.op("FULLY_CONNECTED", [x, g.constant(weights, buffer=shared), None], g.tensor([1, width]))
    g.output(x)
    model.signature()
    return model


def outside(model):
    """The model with its buffers and custom options after the flatbuffer, as one beyond 2 GB has them."""
    table = builder.read(model)
    parts = [(buffer, "data", "offset", "size") for buffer in table.buffers]
    operators = table.subgraphs[0].operators
    parts += [(op, "customOptions", "largeCustomOptionsOffset", "largeCustomOptionsSize") for op in operators]
    start, tail = len(builder.pack(table)) // 16 * 16 + 1024, b""
    for owner, data, offset, size in parts:
        if (content := getattr(owner, data)) is not None:
            vars(owner).update({data: None, offset: start + len(tail), size: len(content)})
            tail += content.tobytes() + bytes(-len(content) % 16)
    return builder.pack(table).ljust(start, b"\0") + tail


def with_zip(model):
    file = io.BytesIO(builder.content(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("vocabulary.txt", "a\nb\n")
    return file.getvalue()


def with_compiled_code(code):
    """The code follows the flatbuffer at once, and the op's options hold its offset."""

    def tables(offset):
        options, model = flexbuffers.Builder(), builder.Model()
        with options.Map():
            options.Key("bytecode_offset")
            options.UInt(offset, 8)
        g = model.main
        g.output(g.custom_op("DISPATCH_OP", [g.input([2])], g.tensor([2]), bytes(options.Finish())))
        return model.bytes()

    return tables(len(tables(0))) + code


def loop():
    model = builder.Model()
    condition, body, g = model.subgraph("condition"), model.subgraph("body"), model.main
    condition.output(
        condition.op("LESS", [condition.input([]), condition.constant(9, np.float32)], condition.tensor([], bool))
    )
    body.output(body.op("ADD", [body.input([]), body.constant(2, np.float32)], body.tensor([])))
    g.output(g.op("WHILE", [g.input([])], g.tensor([]), condSubgraphIndex=1, bodySubgraphIndex=2))
    return model


def large_options():
    model = dense(8)
    model.main.custom_op("Mine", [0], model.main.tensor([1]), b"options")
    return outside(model)


MODELS = {
    "every_table": every_table,
    "every_type": every_type,
    "odd_tensors": odd_tensors,
    "odd_graph": odd_graph,
    "loop": lambda: loop().bytes(),
    "outside": large_options,
    "zip": lambda: with_zip(dense(32)),
    "compiled_code": lambda: with_compiled_code(b"code"),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in {**MODELS, "bundle": lambda: language_model.bundle(loop(), (1, b"data"))}.items():
        (folder / name).write_bytes(make())
