"""Every op of the integer MLPerf Tiny models, lowered and compiled, gives the bits of LiteRT's reference kernels."""

import numpy as np
import pytest

from support import litert, lowered

MODELS = [
    "ad01_int8",
    "kws_ref_model",
    "model_ToyCar_quant_fullint",
    "pretrainedResnet_large_int8",
    "pretrainedResnet_quant",
    "str_ww_ref_model",
    "vww_96_int8",
]


@pytest.fixture(scope="module", params=MODELS)
def network(request, shared, lower):
    model = lowered.with_every_output(shared / "models" / "mlperf-tiny" / f"{request.param}.tflite")
    samples = [litert.random_inputs(model, seed) for seed in range(3)]
    if model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]].shapeSignature is not None:
        samples[1:] = [[np.concatenate(arrays) for arrays in zip(*samples[1:], strict=True)]]  # A batch of two.
    return [(inputs, litert.run(model, inputs, "reference")) for inputs in samples], lower(model)


def test_every_op_equals_the_reference_kernel(network, backend):
    runs, result = network
    program, main = result.program(backend), lowered.functions(result.ir)[0]
    for inputs, expected in runs:
        names = [f"op {i}" for i in range(len(expected))]
        assert lowered.differences(names, expected, program.run(main, inputs)) == []
