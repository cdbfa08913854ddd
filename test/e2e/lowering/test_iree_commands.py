"""The docs' commands take a model through IREE, as they are written."""

import os
import re
import subprocess
import sysconfig

import numpy as np
import pytest

from support import builder, litert, op_cases
from support.suite import Suite

# A linear layer on a batch of sequences, as torch-mlir writes it.
LINEAR = """
!x = tensor<2x5x256xf32>
!w = tensor<256x256xf32>
!batch = tensor<2x256x256xf32>
func.func @main(%x: !x) -> !x {
  %weights = arith.constant dense_resource<weights> : !w
  %0 = tensor.empty() : !w
  %1 = linalg.transpose ins(%weights : !w) outs(%0 : !w) permutation = [1, 0]
  %2 = tensor.empty() : !batch
  %3 = linalg.generic {indexing_maps = [affine_map<(b, k, n) -> (k, n)>, affine_map<(b, k, n) -> (b, k, n)>],
                       iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : !w) outs(%2 : !batch) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> !batch
  %zeros = arith.constant dense<0.0> : !x
  %4 = linalg.batch_matmul ins(%x, %3 : !x, !batch) outs(%zeros : !x) -> !x
  return %4 : !x
}
{-# dialect_resources: {builtin: {weights: "0x04000000WEIGHTS"}} #-}
"""


@pytest.fixture
def follow(root, build, tmp_path, skip_if_sanitized):
    """Runs `count` blocks of commands from a heading of the page on, but installs nothing, and returns the output."""
    skip_if_sanitized()

    def run(heading, count, x):
        page = (root / "docs/lowering.md").read_text()
        blocks = re.findall(r"```sh\n(.*?)```", page[page.index(f"# {heading}") :], re.DOTALL)
        script = re.sub(r"(?m)^pip install .*", "", "".join(blocks[:count]))
        path = os.pathsep.join([str(build.resolve() / "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]])
        np.save(tmp_path / "input.npy", x)
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
        return np.load(tmp_path / "output.npy")

    return run


def test_a_lowered_model_gives_the_reference_bits(follow, tmp_path):
    suite = Suite()
    case = suite.case("FULLY_CONNECTED")
    layer = op_cases.Layer(suite, case, np.int8, [400, 8], [99, 8], 8, per_channel=False)
    case.op("FULLY_CONNECTED", [layer.input, layer.weights, layer.bias], layer.target)
    (tmp_path / "model_int8.tflite").write_bytes(builder.content(suite.finish().model))
    np.testing.assert_array_equal(follow("Lowering", 2, case.inputs[0]), case.expected[0])


def test_quantized_weights_stay_small_and_within_quantization_error(follow, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, (2, 5, 256)).astype(np.float32)
    weights = (rng.normal(0, 1, (256, 256)) * np.geomspace(1e-3, 1, 256)[:, None]).astype(np.float32)
    (tmp_path / "model.mlir").write_text(LINEAR.replace("WEIGHTS", weights.tobytes().hex()))
    expected, actual = x @ weights.T, follow("Weights of linalg", 1, x)
    assert 30 < min(litert.sqnr(expected[..., i], actual[..., i]) for i in range(256)) < 60
    assert (tmp_path / "model.vmfb").stat().st_size < weights.nbytes / 2
