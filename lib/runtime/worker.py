"""Runs models in LiteRT for the parent process; link.h describes the messages."""

import gc
import io
import math
import mmap
import os
import re
import select
import socket
import struct
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import ai_edge_litert
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

Array = np.ndarray[Any, Any]
Reply = tuple[int, Iterable[Array]]

SOCKET, MEMORY = 3, 4
MESSAGE = struct.Struct("5q")
ARRAY_HEADER = struct.Struct("24q")
BATCH_BYTES = 2 << 20  # Outputs go over in batches that stay in the cache.
DTYPES = [np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")]
DTYPE_NUMBERS = {dtype: number for number, dtype in enumerate(DTYPES)}
BACKENDS = [OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES]
MISSING_OP = re.compile(r"unresolved custom op: (\S+?)\.(?:\s|$)|\((Flex\w+)\) failed")
NO_GPU = b"Failed to initialize WebGPU"
TENSOR_TYPES = {getattr(schema.TensorType, dtype.name.upper()): dtype.type for dtype in DTYPES}
SENTENCEPIECE = 1
NOTHING = np.empty(0, np.float32)


class ExplainedError(Exception):
    """Its message is ready for the user."""


class Runtime(Interpreter):  # type: ignore[misc]
    def get_signature_list(self) -> dict[str, Any]:
        """Graphs are run by their numbers, and a name that is not UTF-8 would stop the loading."""
        return {}


class Model:
    def __init__(self, descriptor: int, backend: int, strict: bool) -> None:
        self.owner = Runtime(f"/proc/self/fd/{descriptor}", experimental_op_resolver_type=BACKENDS[backend])
        self.core = self.owner._interpreter  # Only this reaches subgraphs that have no signature.
        root = schema.Model.GetRootAs(mmap.mmap(descriptor, 0, prot=mmap.PROT_READ))
        self.graphs = [root.Subgraphs(i) for i in range(root.SubgraphsLength())]
        self.inputs = [[graph.Inputs(i) for i in range(graph.InputsLength())] for graph in self.graphs]
        self.outputs = [[graph.Outputs(i) for i in range(graph.OutputsLength())] for graph in self.graphs]
        self.shapes: dict[int, list[tuple[int, ...]]] = {}
        self.variables: list[tuple[int, int]] | None = None
        self.check_delegate = strict

    def view(self, tensor: int, graph: int) -> Array:
        try:
            if (dtype := np.dtype(self.core.TensorType(tensor, graph))) not in DTYPE_NUMBERS:
                return NOTHING
        except ValueError:  # A type that NumPy lacks.
            return NOTHING
        try:
            return np.asarray(self.core.tensor(self.core, tensor, graph))
        except ValueError:  # It is empty, or has no memory yet.
            shape = self.core.TensorSize(tensor, graph)
            return np.empty(shape, dtype) if 0 in shape else NOTHING

    def reset(self) -> None:
        if self.variables is None:
            tensors = ((g, i) for g, graph in enumerate(self.graphs) for i in range(graph.TensorsLength()))
            self.variables = [(i, g) for g, i in tensors if self.graphs[g].Tensors(i).IsVariable()]
        for variable in self.variables:
            self.view(*variable)[...] = self.core.TensorQuantization(*variable)[1]

    def invoke(self, graph: int, wanted: Array, *inputs: Array) -> Reply:
        shapes = [value.shape for value in inputs]
        if self.shapes.get(graph) != shapes:
            for tensor, shape in zip(self.inputs[graph], shapes, strict=True):
                self.core.ResizeInputTensor(tensor, np.array(shape, np.int32), False, graph)
            self.shapes[graph] = shapes
        if self.check_delegate:
            self.core.AllocateTensors()  # Only this form reports that XNNPACK refuses the model.
            self.check_delegate = False
        self.core.AllocateTensors(graph)
        for tensor, value in zip(self.inputs[graph], inputs, strict=True):
            self.core.SetTensor(tensor, value, graph)
        start = time.perf_counter_ns()
        self.core.Invoke(graph)
        return time.perf_counter_ns() - start, (self.view(self.outputs[graph][i], graph) for i in wanted.tolist())


class UnreachableError(Exception):
    """This machine cannot try the model on the runtime. The message follows "since"."""


class DeployedModel:
    """A model on another runtime, which has fixed shapes and shows only its outputs."""

    def __init__(self, descriptor: int) -> None:
        self.content = bytes(mmap.mmap(descriptor, 0, prot=mmap.PROT_READ))
        self.root = schema.Model.GetRootAs(self.content)
        self.graphs = [self.root.Subgraphs(i) for i in range(self.root.SubgraphsLength())]
        self.entries = [self.root.SignatureDefs(i).SubgraphIndex() for i in range(self.root.SignatureDefsLength())] or [
            0
        ]
        self.tensors = [graph.Tensors(i) for graph in self.graphs for i in range(graph.TensorsLength())]
        self.is_whole = True
        for graph in (self.graphs[entry] for entry in self.entries):
            for port in (graph.Tensors(graph.Inputs(i)) for i in range(graph.InputsLength())):
                if any(port.ShapeSignature(axis) < 0 for axis in range(1, port.ShapeSignatureLength())):
                    raise UnreachableError("the size of an input varies, and the target's runtime fixes it")
        self.reset()

    def reset(self) -> None:
        """Loads the model again, which is the one way to have its initializers run again."""
        raise NotImplementedError

    def run(self, graph: int, inputs: tuple[Array, ...]) -> list[Array]:
        raise NotImplementedError

    def invoke(self, graph: int, wanted: Array, *inputs: Array) -> Reply:
        if graph not in self.entries:  # An initializer.
            return 0, ()
        start = time.perf_counter_ns()
        outputs = self.run(graph, inputs)
        return time.perf_counter_ns() - start, [outputs[i] for i in wanted.tolist()]


def shape_of(tensor: Any) -> list[int]:
    return [tensor.Shape(i) for i in range(tensor.ShapeLength())]


@contextmanager
def micro_errors() -> Iterator[None]:
    """Micro prints the cause of an error, and raises only its fact."""
    start = os.fstat(2).st_size
    try:
        yield
    except (RuntimeError, ValueError) as error:
        words = os.pread(2, 400, start).decode(errors="replace") or str(error)
        if "registration from op code CUSTOM" in words:
            raise UnreachableError("the model has a custom op that you must register with Micro") from error
        raise ExplainedError(f"LiteRT Micro failed: {' '.join(words.split())}") from error


class MicroModel(DeployedModel):
    def reset(self) -> None:
        try:
            from tflite_micro.python.tflite_micro import runtime
        except ImportError as error:
            raise UnreachableError("Micro is not installed (pip install tflite-micro)") from error
        if self.entries != [0]:
            raise UnreachableError("the model has several signatures, and Micro runs only the first")
        # More than any kernel needs for each tensor. Pages that stay untouched cost nothing.
        arena = (1 << 20) + sum(1024 + 16 * math.prod(shape_of(tensor)) for tensor in self.tensors)
        with micro_errors():
            self.micro = runtime.Interpreter.from_bytes(self.content, arena_size=min(arena, 2**31 - 1))

    def run(self, graph: int, inputs: tuple[Array, ...]) -> list[Array]:
        with micro_errors():
            for i, value in enumerate(inputs):
                self.micro.set_input(value, i)
            self.micro.invoke()
        return [np.asarray(self.micro.get_output(i)) for i in range(self.graphs[graph].OutputsLength())]


class GpuModel(DeployedModel):
    def reset(self) -> None:
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator

        if any(tensor.IsVariable() for tensor in self.tensors):
            raise UnreachableError("the accelerator's Python API loads no model with variable tensors")
        start = os.fstat(2).st_size
        try:
            self.gpu = CompiledModel.from_buffer(self.content, HardwareAccelerator.GPU | HardwareAccelerator.CPU)
        except RuntimeError as error:
            if NO_GPU not in os.pread(2, 1 << 20, start):
                raise ExplainedError("LiteRT's GPU accelerator does not load the model") from error
        if NO_GPU in os.pread(2, 1 << 20, start):
            raise UnreachableError("the accelerator finds no GPU that Vulkan drives")
        self.is_whole = self.gpu.is_fully_accelerated()
        self.buffers: dict[int, tuple[Any, Any]] = {}

    def run(self, graph: int, inputs: tuple[Array, ...]) -> list[Array]:
        entry, table = self.entries.index(graph), self.graphs[graph]
        if graph not in self.buffers:
            self.buffers[graph] = self.gpu.create_input_buffers(entry), self.gpu.create_output_buffers(entry)
        sources, results = self.buffers[graph]
        for buffer, value in zip(sources, inputs, strict=True):
            buffer.write(value.reshape(-1))
        self.gpu.run_by_index(entry, sources, results)
        ports = [table.Tensors(table.Outputs(i)) for i in range(len(results))]
        return [
            buffer.read(math.prod(shape_of(port)), TENSOR_TYPES[port.Type()]).reshape(shape_of(port))
            for buffer, port in zip(results, ports, strict=True)
        ]


DEPLOYED: dict[int, Callable[[int], DeployedModel]] = {2: MicroModel, 3: GpuModel}  # By QfBackend.


def tokenize(kind: int, tokenizer: bytes, text: str) -> tuple[int, list[int]]:
    """The token that starts every text, or -1, and the text's own."""
    if kind == SENTENCEPIECE:
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_proto=tokenizer)
        return pieces.bos_id(), pieces.encode(text)
    import json

    from tokenizers import Tokenizer

    description = json.loads(zlib.decompress(tokenizer[8:]))  # After the unpacked size.
    splitter: Any = Tokenizer.from_str(json.dumps(description | {"truncation": None, "padding": None}))
    splitter = splitter.compile() if hasattr(splitter, "compile") else splitter  # Version 1.0 added that step.
    marked, plain = (list(splitter.encode("a", add_special_tokens=special).ids) for special in (True, False))
    return -1 if marked[:1] == plain[:1] else marked[0], list(splitter.encode(text, add_special_tokens=False).ids)


def explain(error: Exception) -> str:
    if isinstance(error, ExplainedError):
        return str(error)
    if missing := MISSING_OP.search(str(error)):
        return (
            f"LiteRT has no kernel for the op '{missing[1] or missing[2]}', so the model cannot run on samples; "
            "the schemes dynamic-int8, weight-int8, float16 and int4 need none"
        )
    if "(READ_VARIABLE) failed to invoke" in str(error):
        return (
            "a resource variable is read before it has a value, and each sample starts from fresh state; "
            "if another signature sets it, give no samples for this one"
        )
    return f"LiteRT failed: {' '.join(str(error).split()) or type(error).__name__}"


class Worker:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=SOCKET)
        self.memory = mmap.mmap(MEMORY, 0)
        self.models: dict[int, Model | DeployedModel] = {}
        self.numbers = count()
        self.descriptors: list[int] = []
        self.unsent: Iterator[Array] = iter(())

    def load(self, backend: int, strict: int) -> Reply:
        number = next(self.numbers)
        file = self.descriptors[0]
        self.models[number] = DEPLOYED[backend](file) if backend in DEPLOYED else Model(file, backend, bool(strict))
        return number, ()

    def reach(self, backend: int, _: int) -> Reply:
        try:
            return DEPLOYED[backend](self.descriptors[0]).is_whole, [NOTHING]
        except UnreachableError as error:
            return 0, [np.frombuffer(str(error).encode(), np.uint8)]

    def unload(self, model: int, _: int) -> Reply:
        del self.models[model]
        return 0, ()

    def reset(self, model: int, _: int) -> Reply:
        self.models[model].reset()
        return 0, ()

    def invoke(self, model: int, graph: int, *arrays: Array) -> Reply:
        return self.models[model].invoke(graph, *arrays)

    def more(self, _: int, __: int) -> Reply:
        return 0, self.unsent

    def tokenize(self, kind: int, _: int, tokenizer: Array, text: Array) -> Reply:
        try:
            lines = io.TextIOWrapper(io.BytesIO(text.tobytes()), "utf-8-sig").read()  # Each now ends in "\n".
            start, tokens = tokenize(kind, tokenizer.tobytes(), lines)
        except ModuleNotFoundError as error:
            command = f"{sys.executable} -m pip install {error.name}"
            raise ExplainedError(f"the bundle's tokenizer needs a library; install it with '{command}'") from error
        except Exception as error:
            raise ExplainedError(f"the bundle's tokenizer failed: {error}") from error
        return start, [np.array(tokens, np.int32)]

    def version(self, _: int, __: int) -> Reply:
        return 0, [np.frombuffer(getattr(ai_edge_litert, "__version__", "of an unknown version").encode(), np.uint8)]

    def reserve(self, size: int) -> None:
        if size > len(self.memory):
            os.ftruncate(MEMORY, max(size, os.fstat(MEMORY).st_size))
            self.memory = mmap.mmap(MEMORY, 0)

    def read(self, arrays: int) -> Iterator[Array]:
        offset = 0
        for _ in range(arrays):
            dtype, rank, *sizes = ARRAY_HEADER.unpack_from(self.memory, offset)
            array: Array = np.ndarray(sizes[:rank], DTYPES[dtype], self.memory, offset + ARRAY_HEADER.size)
            offset += ARRAY_HEADER.size + array.nbytes + -array.nbytes % 64
            yield array

    def write(self, arrays: Iterator[Array]) -> int:
        offset = written = 0
        while offset < BATCH_BYTES and (array := next(arrays, None)) is not None:
            start = offset + ARRAY_HEADER.size
            self.reserve(end := start + array.nbytes + -array.nbytes % 64)
            struct.pack_into(
                f"{2 + array.ndim}q", self.memory, offset, DTYPE_NUMBERS[array.dtype], array.ndim, *array.shape
            )
            np.ndarray(array.shape, array.dtype, self.memory, start)[...] = array
            offset, written = end, written + 1
        return written

    def serve(self) -> None:
        handlers: list[Callable[..., Reply]] = [
            self.load,
            self.unload,
            self.reset,
            self.invoke,
            self.more,
            self.tokenize,
            self.version,
            self.reach,
        ]
        while True:
            message, self.descriptors, _, _ = socket.recv_fds(self.socket, MESSAGE.size, 1)
            if not message:
                return
            request, first, second, arrays, size = MESSAGE.unpack(message)
            try:
                self.reserve(size)
                value, results = handlers[request](first, second, *self.read(arrays))
                self.unsent = iter(results)
                failed, written = 0, self.write(self.unsent)
            except Exception as error:
                text = np.frombuffer(explain(error).encode(errors="replace"), np.uint8)
                failed, value, written = 1, 0, self.write(iter([text]))
            for descriptor in self.descriptors:
                os.close(descriptor)
            self.socket.send(MESSAGE.pack(failed, value, 0, written, len(self.memory)))


def end_with_parent() -> None:
    """A model may loop for ever, and must not outlive a parent that was killed."""
    watch = select.poll()
    watch.register(SOCKET, 0)
    watch.poll()
    os._exit(0)


threading.Thread(target=end_with_parent, daemon=True).start()
gc.freeze()
gc.enable()
Worker().serve()
