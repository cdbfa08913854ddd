"""Runs models in the real LiteRT, with a chosen set of kernels.

`model` is a path, bytes, a builder.Model or a schema.ModelT. `kernels` is one of KERNELS.
"""

import warnings

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import builder

KERNELS = {
    "reference": OpResolverType.BUILTIN_REF,
    "optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": OpResolverType.AUTO,
}


def interpreter(model, kernels="xnnpack", *, keep_tensors=False):
    with warnings.catch_warnings(action="ignore"):  # It warns that keeping tensors costs memory.
        return Interpreter(
            model_content=builder.content(model),
            experimental_op_resolver_type=KERNELS[kernels],
            experimental_preserve_all_tensors=keep_tensors,
            num_threads=1,
        )


def _invoke(runtime, inputs):
    inputs = [inputs] if isinstance(inputs, np.ndarray) else inputs
    pairs = list(zip(runtime.get_input_details(), inputs, strict=True))
    for detail, array in pairs:
        if tuple(detail["shape"]) != array.shape:
            runtime.resize_tensor_input(detail["index"], array.shape)
    runtime.allocate_tensors()
    for detail, array in pairs:
        runtime.set_tensor(detail["index"], array)
    runtime.invoke()
    return runtime


def run(model, inputs, kernels="xnnpack"):
    """The list of subgraph 0's outputs, for one array or a list of them. Inputs are resized to fit."""
    runtime = _invoke(interpreter(model, kernels), inputs)
    return [runtime.get_tensor(detail["index"]) for detail in runtime.get_output_details()]


def run_signature(model, inputs, key=None, kernels="xnnpack"):
    """A signature's outputs by name, for its inputs by name."""
    return interpreter(model, kernels).get_signature_runner(key)(**inputs)


def run_all_tensors(model, inputs, kernels="reference"):
    """The output of every op of subgraph 0, by tensor index, in the ops' order."""
    runtime = _invoke(interpreter(model, kernels, keep_tensors=True), inputs)
    operators = builder.read(model).subgraphs[0].operators
    return {int(index): runtime.get_tensor(int(index)) for op in operators for index in op.outputs}


def random_inputs(model, seed=0):
    """One array per input: standard normal floats, any 8- or 16-bit integers, zeros otherwise."""
    rng = np.random.default_rng(seed)

    def draw(shape, dtype):
        if dtype.kind == "f":
            return rng.standard_normal(shape).astype(dtype)
        if dtype.kind in "iu" and dtype.itemsize <= 2:
            return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        return np.zeros(shape, dtype)

    details = interpreter(model, "optimized").get_input_details()
    return [draw(detail["shape"], np.dtype(detail["dtype"])) for detail in details]


def sqnr(expected, actual):
    """Signal to quantization noise in dB; infinite if the two are equal."""
    expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
    assert expected.shape == actual.shape, f"{expected.shape} against {actual.shape}"
    noise = np.sum((expected - actual) ** 2)
    return float("inf") if noise == 0 else float(10 * np.log10(np.sum(expected**2) / noise))
