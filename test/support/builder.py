"""Builds small .tflite models for tests, and reads models back as schema objects.

    model = builder.Model()
    g = model.main
    x = g.input([1, 8], name="x")
    w = g.constant(np.ones((4, 8), np.float32))
    y = g.op("FULLY_CONNECTED", [x, w, None], g.tensor([1, 4]), fusedActivationFunction=builder.RELU)
    g.output(y)
    model.signature()
    model.save(path)

A tensor is its index in its subgraph. Nothing is validated, so tests can build broken models too.
"""

from pathlib import Path
from typing import NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
NONE = schema.ActivationFunctionType.NONE
RELU = schema.ActivationFunctionType.RELU
RELU6 = schema.ActivationFunctionType.RELU6
RELU_N1_TO_1 = schema.ActivationFunctionType.RELU_N1_TO_1
TANH = schema.ActivationFunctionType.TANH


def _members(enum):
    return {name: value for name, value in vars(enum).items() if not name.startswith("_")}


_OP_NAMES = {code: name for name, code in _members(schema.BuiltinOperator).items()}
_TYPE_NAMES = {code: name for name, code in _members(schema.TensorType).items()}
_OPTIONS = {name.lower(): name for name in {**_members(schema.BuiltinOptions), **_members(schema.BuiltinOptions2)}}
# Ops whose options table is not named after them.
_OPTIONS_ALIASES = {
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2D"),
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY"], "Reducer"),
    "CONV_3D_TRANSPOSE": "Conv3D",
    "L2_NORMALIZATION": "L2Norm",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
}


class Quant(NamedTuple):
    """Quantization parameters; `quant=` takes a plain tuple too. A list of scales runs along `axis`."""

    scale: object
    zero_point: object = 0
    axis: int = 0


def tensor_type(dtype):
    """The schema's code for a NumPy type, or for a name such as "INT4"."""
    return getattr(schema.TensorType, dtype.upper() if isinstance(dtype, str) else np.dtype(dtype).name.upper())


def _quantization(quant):
    scale, zero_point, axis = Quant(*quant)
    table = schema.QuantizationParametersT()
    table.scale = np.atleast_1d(np.asarray(scale, np.float32))
    table.zeroPoint = np.broadcast_to(np.asarray(zero_point, np.int64), table.scale.shape).copy()
    table.quantizedDimension = axis
    return table


def _set_options(operator, name, options, fields):
    key = _OPTIONS_ALIASES.get(name, name).replace("_", "").lower() + "options"
    if options is None and key in _OPTIONS:
        options = getattr(schema, _OPTIONS[key] + "T")()
    for field, value in fields.items():
        if not hasattr(options, field):
            raise AttributeError(f"{name} has no option {field}")
        setattr(options, field, value)
    if options is None:
        return
    table = type(options).__name__.removesuffix("T")
    if hasattr(schema.BuiltinOptions, table):
        operator.builtinOptionsType, operator.builtinOptions = getattr(schema.BuiltinOptions, table), options
    else:
        operator.builtinOptions2Type, operator.builtinOptions2 = getattr(schema.BuiltinOptions2, table), options


class Subgraph:
    """One subgraph. `table` is its schema object, for whatever these methods do not set."""

    def __init__(self, model, index, name):
        self.model, self.index = model, index
        self.table = schema.SubGraphT()
        self.table.name = name
        self.table.tensors, self.table.operators, self.table.inputs, self.table.outputs = [], [], [], []

    def tensor(self, shape, dtype=np.float32, *, name=None, quant=None, buffer=0, variable=False):
        """Adds a tensor. A size of -1 is dynamic, and is allocated as 1."""
        index = len(self.table.tensors)
        tensor = schema.TensorT()
        tensor.name = f"{self.table.name}/t{index}" if name is None else name
        tensor.shape = [1 if size < 0 else int(size) for size in shape]
        if any(size < 0 for size in shape):
            tensor.shapeSignature = [int(size) for size in shape]
        tensor.type, tensor.buffer, tensor.isVariable, tensor.hasRank = tensor_type(dtype), buffer, variable, True
        if quant is not None:
            tensor.quantization = _quantization(quant)
        self.table.tensors.append(tensor)
        return index

    def input(self, shape, dtype=np.float32, **keywords):
        self.table.inputs.append(self.tensor(shape, dtype, **keywords))
        return self.table.inputs[-1]

    def constant(self, array, dtype=None, *, buffer=None, **keywords):
        """Adds a constant. `buffer`, from `Model.buffer`, lets several tensors share their data."""
        array = np.asarray(array, dtype)
        buffer = self.model.buffer(array) if buffer is None else buffer
        return self.tensor(array.shape, array.dtype, buffer=buffer, **keywords)

    def variable(self, shape, dtype=np.float32, **keywords):
        return self.tensor(shape, dtype, variable=True, **keywords)

    def op(self, name, inputs, outputs, options=None, *, version=1, intermediates=None, **fields):
        """Adds a builtin op, and returns `outputs` (a tensor or a list). An absent input is None.

        `fields` are set on the op's options table, under their names in the generated schema (strideW, ...).
        """
        operator = self._operator(self.model.opcode(name, version), inputs, outputs)
        operator.intermediates = intermediates
        _set_options(operator, name, options, fields)
        return outputs

    def custom_op(self, code, inputs, outputs, options=b""):
        operator = self._operator(self.model.opcode("CUSTOM", custom_code=code), inputs, outputs)
        operator.customOptions = list(options) or None
        return outputs

    def output(self, *tensors):
        self.table.outputs.extend(tensors)

    def _operator(self, opcode, inputs, outputs):
        operator = schema.OperatorT()
        operator.opcodeIndex = opcode
        operator.inputs = [-1 if tensor is None else tensor for tensor in inputs]
        operator.outputs = [outputs] if isinstance(outputs, int) else list(outputs)
        self.table.operators.append(operator)
        return operator


class Model:
    """A model under construction. `main` is subgraph 0 and `table` the schema object."""

    def __init__(self):
        self.table = schema.ModelT()
        self.table.version = 3
        self.table.buffers, self.table.operatorCodes, self.table.subgraphs = [schema.BufferT()], [], []
        self._opcodes = {}
        self.main = self.subgraph("main")

    def subgraph(self, name):
        subgraph = Subgraph(self, len(self.table.subgraphs), name)
        self.table.subgraphs.append(subgraph.table)
        return subgraph

    def buffer(self, data):
        """Stores bytes or an array, and returns the buffer's index."""
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data if isinstance(data, bytes) else data.tobytes(), np.uint8)
        self.table.buffers.append(buffer)
        return len(self.table.buffers) - 1

    def opcode(self, name, version=1, custom_code=None):
        key = (name, version, custom_code)
        if key not in self._opcodes:
            code = schema.OperatorCodeT()
            code.builtinCode = getattr(schema.BuiltinOperator, name)
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            code.version, code.customCode = version, custom_code
            self._opcodes[key] = len(self.table.operatorCodes)
            self.table.operatorCodes.append(code)
        return self._opcodes[key]

    def signature(self, key="serving_default", subgraph=None, inputs=None, outputs=None):
        """Adds a signature. `inputs` and `outputs` map names to tensors; by default, the tensors' own names."""
        subgraph = subgraph or self.main

        def entries(named, tensors):
            named = named or {subgraph.table.tensors[tensor].name: tensor for tensor in tensors}
            return [schema.TensorMapT(name, tensor) for name, tensor in named.items()]

        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = key, subgraph.index
        signature.inputs = entries(inputs, subgraph.table.inputs)
        signature.outputs = entries(outputs, subgraph.table.outputs)
        self.table.signatureDefs = [*(self.table.signatureDefs or []), signature]

    def metadata(self, name, data):
        self.table.metadata = [*(self.table.metadata or []), schema.MetadataT(name, self.buffer(data))]

    def bytes(self):
        return pack(self.table)

    def save(self, path):
        Path(path).write_bytes(self.bytes())
        return path


class _AligningBuilder(flatbuffers.Builder):
    """Puts byte vectors on 16 bytes, as the format asks and the generated code forgets."""

    def CreateNumpyVector(self, x):
        if x.dtype == np.uint8:
            self.Prep(16, x.size)
        return super().CreateNumpyVector(x)


def pack(table):
    """The file for a schema.ModelT."""
    output = _AligningBuilder(1024)
    output.Finish(table.Pack(output), b"TFL3")
    return bytes(output.Output())


def content(model):
    """The bytes of a model given as a Model, a schema.ModelT, bytes or a path."""
    if isinstance(model, Model):
        return model.bytes()
    if isinstance(model, schema.ModelT):
        return pack(model)
    return model if isinstance(model, bytes) else Path(model).read_bytes()


def read(model):
    """A model (see `content`) as a schema.ModelT. Names come back as bytes."""
    return schema.ModelT.InitFromPackedBuf(content(model), 0)


def op_name(table, operator):
    code = table.operatorCodes[operator.opcodeIndex]
    return _OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]


def op_names(table, subgraph=0):
    return [op_name(table, operator) for operator in table.subgraphs[subgraph].operators or []]


def type_name(tensor):
    return _TYPE_NAMES[tensor.type]


def tensor_named(table, name, subgraph=0):
    (tensor,) = (tensor for tensor in table.subgraphs[subgraph].tensors if tensor.name == name.encode())
    return tensor


def constant_data(table, tensor):
    """A tensor's inline data, or None. int4 is unpacked to int8."""
    data = table.buffers[tensor.buffer].data
    if data is None or len(data) == 0:
        return None
    shape = [] if tensor.shape is None else tensor.shape
    if type_name(tensor) == "INT4":
        values = np.stack([data << 4, data], axis=1).view(np.int8).ravel() >> 4
    else:
        values = np.frombuffer(data.tobytes(), type_name(tensor).lower())
    return values[: int(np.prod(shape))].reshape(shape)
