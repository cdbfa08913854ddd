"""int8 activations with int4 weights, on each of LiteRT's kernel sets and on Micro."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from e2e.passes.static.quantizing import Quantized
from support import builder, litert


def network():
    """A convolution with an odd number of weights, a depthwise and a transposed one, and two fully connected ops."""
    model, rng = builder.Model(), np.random.default_rng(0)
    g, strides = model.main, {"strideH": 1, "strideW": 1}

    def weights(name, *shape):
        return g.constant(np.float32(rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))), name=name)

    def bias(count):
        return g.constant(np.float32(rng.standard_normal(count) / 10))

    x = g.input([1, 4, 4, 3], name="x")
    x = g.op("CONV_2D", [x, weights("conv", 7, 3, 3, 3), bias(7)], g.tensor([1, 4, 4, 7]), **strides)
    operands = [x, weights("depthwise", 1, 3, 3, 7), bias(7)]
    x = g.op("DEPTHWISE_CONV_2D", operands, g.tensor([1, 4, 4, 7]), depthMultiplier=1, **strides)
    operands = [g.constant([1, 4, 4, 4], np.int32), weights("transposed", 4, 3, 3, 7), x, bias(4)]
    x = g.op("TRANSPOSE_CONV", operands, g.tensor([1, 4, 4, 4]), **strides)
    x = g.op("FULLY_CONNECTED", [x, weights("even", 21, 64), bias(21)], g.tensor([1, 21]))
    g.output(g.op("FULLY_CONNECTED", [x, weights("odd", 9, 21), bias(9)], g.tensor([1, 9])))
    return SimpleNamespace(model=model, samples={"x": np.float32(rng.random((80, 1, 4, 4, 3)))})


def forms(quantized):
    names = ("conv", "depthwise", "transposed", "even", "odd")
    tensors = [t for name in names for t in quantized.table.subgraphs[0].tensors if t.name.decode().startswith(name)]
    return [(builder.type_name(tensor), len(tensor.quantization.scale)) for tensor in tensors]


@pytest.mark.parametrize(("target", "dense_scales"), [("litert", (21, 9)), ("micro", (1, 1))])
def test_each_layer_gets_the_form_that_its_kernel_takes(quantfold, tmp_path, target, dense_scales):
    result = Quantized(quantfold, tmp_path, network(), "--strict", "--target", target, scheme="int8x4")
    assert forms(result) == [("INT4", 7), ("INT8", 7), ("INT8", 4), *(("INT4", count) for count in dense_scales)]
    assert result.worst_sqnr() > 13
    summary = json.dumps(json.loads(result.done.stdout))
    assert "transposed convolution" in summary
    assert "depthwise convolution" in summary


def test_micro_computes_what_the_reference_kernels_do(quantfold, tmp_path):
    from tflite_micro.python.tflite_micro import runtime

    result = Quantized(quantfold, tmp_path, network(), "--target", "micro", scheme="int8x4")
    micro, x = runtime.Interpreter.from_file(str(result.path), arena_size=1 << 20), result.samples["x"][0]
    micro.set_input(x, 0)
    micro.invoke()
    assert litert.sqnr(litert.run(result.path, x, "reference")[0], micro.get_output(0)) > 35
