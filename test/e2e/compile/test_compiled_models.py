"""Published models, compiled, give the bits of LiteRT's reference kernels."""

import os
import subprocess

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime as micro

from support import litert, objects

MODELS = [
    ("ad01_int8", "neon"),
    ("kws_ref_model", "avx512"),
    ("pretrainedResnet_quant", "sse2"),
    ("str_ww_ref_model", "avx512-vbmi"),
    ("vww_96_int8", "avx2"),
]


@pytest.mark.parametrize(("name", "isa"), MODELS)
def test_an_mlperf_tiny_model(shared, program_for, name, isa):
    model = shared / "models" / "mlperf-tiny" / f"{name}.tflite"
    program = program_for(model, isa)
    for seed in range(3):
        inputs = litert.random_inputs(model, seed)
        assert np.array_equal(program.run(inputs)[0], litert.run(model, inputs, "reference")[0])


def fits_micro(model, arena_bytes):
    try:
        micro.Interpreter.from_file(str(model), arena_size=arena_bytes)
    except RuntimeError:
        return False
    return True


def test_the_cortex_m_example_needs_less_memory_than_micro(root, build, shared, tmp_path):
    model = shared / "models" / "mlperf-tiny" / "pretrainedResnet_quant.tflite"
    inputs = litert.random_inputs(model)
    expected = litert.run(model, inputs, "reference")[0]
    (tmp_path / "input.bin").write_bytes(inputs[0].tobytes())
    environment = {**os.environ, "PATH": f"{build / 'bin'}:{os.environ['PATH']}"}
    printed = subprocess.check_output([root / "examples/cortex-m/run", model], cwd=tmp_path, env=environment, text=True)
    assert f"class {expected.argmax()}," in printed
    assert (tmp_path / "output.bin").read_bytes() == expected.tobytes()
    arena_bytes = objects.Header(tmp_path / "net.h").arena_bytes
    assert fits_micro(model, 2 * arena_bytes)
    assert not fits_micro(model, arena_bytes)
