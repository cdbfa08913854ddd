"""The estimate of the arena is enough for Micro, and close to what Micro says that it uses."""

import json
import re

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

from e2e.passes.static.one_op_models import MODELS, STRIDES, Sampled
from e2e.passes.static.quantizing import Quantized


def side_by_side(m):
    names = "conv_2d depthwise_conv_2d transpose_conv fully_connected batch_matmul softmax mean add mul tanh pad"
    for name in [*names.split(), "concatenation", "strided_slice", "unidirectional_sequence_lstm"]:
        MODELS[name](m)


def residual(m):
    """Tensors of several sizes and lives, which must share memory."""
    g = m.graph
    x = m.real([1, 24, 24, 8])
    for width in (40, 16, 24):
        y = g.op("CONV_2D", [x, m.weights(width, 1, 1, 8), m.weights(width)], g.tensor([1, 24, 24, width]), **STRIDES)
        y = g.op("CONV_2D", [y, m.weights(8, 1, 1, width), m.weights(8)], g.tensor([1, 24, 24, 8]), **STRIDES)
        x = g.op("ADD", [x, y], g.tensor([1, 24, 24, 8]))
    g.output(x)


def long_and_thin(m):
    """Planning it takes more memory than running it."""
    x = m.real([1, 4])
    for _ in range(40):
        x = m.graph.op("FULLY_CONNECTED", [x, m.floats(np.eye(4)), None], m.graph.tensor([1, 4]))
    m.graph.output(x)


@pytest.mark.parametrize(
    ("make", "scheme", "most"),
    [
        (residual, "int8", 1.02),
        (residual, "int8x4", 1.02),
        (side_by_side, "int8", 1.1),
        (side_by_side, "int16x8", 1.1),
        (long_and_thin, "int8", 1.6),
    ],
)
def test_the_estimate_holds_against_micros_own_figure(quantfold, tmp_path, capfd, make, scheme, most):
    m = Sampled()
    make(m)
    result = Quantized(quantfold, tmp_path, m, "--target", "micro", "--threads", 1, scheme=scheme)
    report = json.loads(result.done.stdout)
    assert report["flash_bytes"] == result.path.stat().st_size
    micro = runtime.Interpreter.from_file(str(result.path), arena_size=report["arena_bytes"])
    micro.invoke()
    micro.print_allocations()
    used = int(re.search(r"allocation total (\d+)", capfd.readouterr().err)[1])
    assert used <= report["arena_bytes"] <= most * used
