"""Runs models where they are deployed: in LiteRT Micro, on LiteRT's GPU accelerator, and through Arm's Vela.

`model` is anything that `builder.content` takes. A bad model can abort these runtimes, so each run has a process.
"""

import copy
import faulthandler
import functools
import os
import pickle
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ethosu.vela import vela
from tflite_micro.python.tflite_micro import runtime as micro

from support import builder, litert


class Refused(Exception):
    """The runtime gave an error, or crashed. The message has what it printed."""


@functools.cache
def software_gpu():
    """The environment in which Vulkan finds the SwiftShader that comes with Chromium."""
    files = subprocess.check_output(["dpkg", "-L", "chromium-common"], text=True).split()
    return {"VK_ICD_FILENAMES": next(file for file in files if file.endswith("swiftshader_icd.json"))}


def _in_child(function, *arguments):
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as log:
        if not (child := os.fork()):
            try:
                faulthandler.disable()
                os.dup2(log.fileno(), 1), os.dup2(log.fileno(), 2)
                result.write(pickle.dumps(function(*arguments)))
                result.flush()
            except BaseException as error:
                os.write(2, repr(error).encode())
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        result.seek(0), log.seek(0)
        if data := result.read():
            return pickle.loads(data)
        lines = log.read().decode(errors="replace").splitlines()
        raise Refused("\n".join(line for line in lines if not line.startswith(("INFO", "WARNING", "I0", "└"))))


def _on_cpu(content, _):
    runtime = litert.interpreter(content, "optimized")

    def call(feed):
        runtime.allocate_tensors()
        runtime.reset_all_variables()
        for detail, value in zip(runtime.get_input_details(), feed, strict=True):
            runtime.set_tensor(detail["index"], value)
        runtime.invoke()
        return [runtime.get_tensor(detail["index"]) for detail in runtime.get_output_details()]

    return call


def _on_micro(content, outputs):
    runtime = micro.Interpreter.from_bytes(content, arena_size=16 << 20)

    def call(feed):
        runtime.reset()
        for i, value in enumerate(feed):
            runtime.set_input(value, i)
        runtime.invoke()
        return [np.array(runtime.get_output(i)) for i in range(len(outputs))]

    return call


def _on_gpu(content, outputs):
    """Fails unless the accelerator takes every op."""
    model = CompiledModel.from_buffer(content, hardware_accel=HardwareAccelerator.GPU)
    sources, results = model.create_input_buffers(0), model.create_output_buffers(0)

    def call(feed):
        for buffer, value in zip(sources, feed, strict=True):
            buffer.write(np.ascontiguousarray(value).reshape(-1))
        model.run_by_index(0, sources, results)
        return [
            buffer.read(int(np.prod(_shape(port))), _dtype(port)).reshape(_shape(port))
            for buffer, port in zip(results, outputs, strict=True)
        ]

    return call


def _shape(tensor):
    return [] if tensor.shape is None else list(tensor.shape)


def _dtype(tensor):
    return np.dtype(builder.type_name(tensor).lower()).type


def _affine(tensor):
    quant = tensor.quantization
    return (float(quant.scale[0]), int(quant.zeroPoint[0])) if quant and quant.scale is not None else (0, 0)


def _encode(value, port):
    scale, zero = _affine(port)
    if scale:
        value = np.clip(np.round(value / scale) + zero, np.iinfo(_dtype(port)).min, np.iinfo(_dtype(port)).max)
    return np.asarray(value, _dtype(port))


def _run(opener, content, samples, environment):
    os.environ.update(environment)
    graph = builder.read(content).subgraphs[0]
    inputs, outputs = ([graph.tensors[i] for i in ports] for ports in (graph.inputs, graph.outputs))
    call = opener(content, outputs)
    rows = zip(*(samples[port.name.decode()] for port in inputs), strict=True)
    runs = [call([_encode(value, port) for value, port in zip(row, inputs, strict=True)]) for row in rows]
    return [
        (np.array(values, np.float64) - _affine(port)[1]) * (_affine(port)[0] or 1)
        for port, values in zip(outputs, zip(*runs, strict=True), strict=True)
    ]


def outputs(runtime, model, samples):
    """Each output over all samples, as real numbers. `runtime` is cpu, micro or gpu; `samples` go by tensor name."""
    opener = {"cpu": _on_cpu, "micro": _on_micro, "gpu": _on_gpu}[runtime]
    return _in_child(_run, opener, builder.content(model), samples, software_gpu() if runtime == "gpu" else {})


def sqnrs(runtime, original, quantized, samples):
    """Of each output, against the original in LiteRT."""
    pairs = zip(outputs("cpu", original, samples), outputs(runtime, quantized, samples), strict=True)
    return [litert.sqnr(expected, np.nan_to_num(actual).reshape(expected.shape)) for expected, actual in pairs]


def _compile(content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        path.write_bytes(content)
        assert not vela.main([str(path), "--accelerator-config", "ethos-u55-128", "--output-dir", folder])
        return Path(folder, "model_vela.tflite").read_bytes()


def ops_off_the_npu(model):
    """The ops that Vela leaves to the CPU, each with the name of its first result."""
    table = builder.read(_in_child(_compile, builder.content(model)))
    graph = table.subgraphs[0]
    ops = [(builder.op_name(table, op), graph.tensors[op.outputs[0]].name.decode()) for op in graph.operators]
    return [op for op in ops if op[0] != "CUSTOM"]


def part_of(table, positions):
    """A model with only the outputs at these positions, and the ops and inputs that they need."""
    graph = table.subgraphs[0]
    results = [graph.outputs[i] for i in positions]
    needed, kept = set(results), []
    for op in reversed(graph.operators):
        if needed & set(op.outputs):
            needed |= {*op.inputs, *op.outputs, *(() if op.intermediates is None else op.intermediates)}
            kept.insert(0, copy.copy(op))
    model = builder.Model()
    numbers = {old: new for new, old in enumerate(sorted(needed - {-1}))} | {-1: -1}
    for old in sorted(needed - {-1}):
        tensor = copy.copy(graph.tensors[old])
        data = table.buffers[tensor.buffer].data
        tensor.buffer = 0 if data is None else model.buffer(data)
        model.main.table.tensors.append(tensor)
    for op in kept:
        code = table.operatorCodes[op.opcodeIndex]
        op.opcodeIndex = model.opcode(builder.op_name(table, op), code.version, code.customCode)
        for field in ("inputs", "outputs", "intermediates"):
            if getattr(op, field) is not None:
                setattr(op, field, [numbers[i] for i in getattr(op, field)])
    model.main.table.operators = kept
    model.main.table.inputs = [numbers[i] for i in graph.inputs if i in needed]
    model.main.table.outputs = [numbers[i] for i in results]
    return model
