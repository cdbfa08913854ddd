"""`-o model.cc` compiles, holds the model, and describes it."""

import re
import subprocess

import numpy as np
import pytest

from e2e.passes.static.one_op_models import MODELS, Sampled
from support import builder, language_model, litert

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-trigraphs"]
HOSTILE = 'x */ }; ??/\n#error "out" /* \\'

PROGRAM = r"""
#include <cstdio>
#include "net-v2.h"
#include "net-v2.h"

#define OP(name) int Add##name() { std::fprintf(stderr, " %s", #name); return 0; }
struct Resolver { OP(Quantize) OP(Conv2D) OP(FullyConnected) OP(Dequantize) };

int main() {
  Resolver resolver;
  static NET_V2_INPUT0_TYPE pixels[NET_V2_INPUT0_COUNT];
  std::fwrite(net_v2_data, 1, NET_V2_DATA_LEN, stdout);
  std::fprintf(stderr, "%d %zu %.9g %d %zu %d", int(uintptr_t(net_v2_data) % 16), sizeof pixels, NET_V2_INPUT0_SCALE,
               NET_V2_INPUT0_ZERO_POINT, sizeof(NET_V2_OUTPUT1_TYPE), NET_V2_OP_COUNT);
  return !net_v2_register_ops(resolver);
}
"""


@pytest.fixture
def command(tmp_path):
    """All but the output."""
    m = Sampled()
    for name in ("conv_2d", "fully_connected", "fully_connected"):
        MODELS[name](m)
    m.graph.table.tensors[m.graph.table.outputs[0]].name = HOSTILE
    m.model.opcode("SOFTMAX")  # Listed, and never used.
    np.savez(tmp_path / "samples.npz", **m.samples)
    flags = ["--scheme", "int8", "--target", "micro", "--input-type", "uint8", "--threads", 1]
    return [m.model.save(tmp_path / "float.tflite"), "--calibration", tmp_path / "samples.npz", *flags, "-o"]


def bytes_in(source):
    return bytes.fromhex("".join(re.findall(r"0x(\w\w),", source.read_text())))


def test_a_program_gets_the_model_its_scales_and_its_ops(quantfold, command, tmp_path):
    quantfold("quantize", *command, tmp_path / "net.tflite")
    assert "net-v2.cc and " in quantfold("quantize", *command, tmp_path / "net-v2.cc").stdout
    (tmp_path / "main.cc").write_text(PROGRAM)
    subprocess.run(["g++", "-std=c++11", *WARNINGS, "main.cc", "net-v2.cc"], cwd=tmp_path, check=True)
    done = subprocess.run([tmp_path / "a.out"], capture_output=True, check=True)
    assert done.stdout == (tmp_path / "net.tflite").read_bytes()
    port = litert.interpreter(done.stdout).get_input_details()[0]
    misalignment, size, scale, zero_point, output_size, count, *ops = done.stderr.decode().split()
    assert (int(misalignment), int(size), int(output_size)) == (0, np.prod(port["shape"]), 4)
    assert (np.float32(scale), int(zero_point)) == port["quantization"]
    assert (int(count), sorted(ops)) == (4, ["Conv2D", "Dequantize", "FullyConnected", "Quantize"])


def test_c_compiles_alone_and_only_micro_gets_a_resolver(quantfold, command, tmp_path):
    quantfold("quantize", command[0], "-o", tmp_path / "2 nets.c", "--min-elements", 0)
    assert "model_2_nets_data" in (header := (tmp_path / "2 nets.h").read_text()) and "Resolver" not in header
    subprocess.run(["gcc", "-std=c11", *WARNINGS, "-fsyntax-only", "2 nets.h"], cwd=tmp_path, check=True)
    (tmp_path / "2 nets.h").unlink()
    subprocess.run(["gcc", "-std=c11", *WARNINGS, "-c", "2 nets.c"], cwd=tmp_path, check=True)


def test_tune_and_python_write_the_same_files(quantfold, qf, command, tmp_path):
    for folder in ("quantize", "tune", "python"):
        (tmp_path / folder).mkdir()
    quantfold("quantize", *command, tmp_path / "quantize/net.cc")
    quantfold("tune", *command, tmp_path / "tune/net.cc", "--min-sqnr", 5)
    options = {"scheme": "int8", "target": "micro", "input_type": dict.fromkeys(["x0", "x1", "x2"], "uint8")}
    qf.quantize(command[0], calibration=command[2], threads=1, **options).save(tmp_path / "python/net.cc")
    for name in ("net.cc", "net.h"):
        assert len({(tmp_path / folder / name).read_text() for folder in ("quantize", "tune", "python")}) == 1


def test_the_names_that_are_not_plain_camel_case(quantfold, tmp_path):
    model = builder.Model()
    g = model.main
    x = g.input([1])
    for name in ("PADV2", "CUMSUM", "L2_POOL_2D", "BATCH_MATMUL", "REVERSE_V2", "ADD_N"):
        g.op(name, [x, x], g.tensor([1]))
    for code in ("SignalRfft", "TFLite_Detection_PostProcess", "Signal(); /*", HOSTILE):
        g.custom_op(code, [x], g.tensor([1]))
    quantfold("import", model.save(tmp_path / "m.tflite"), "-o", tmp_path / "m.mlir")
    quantfold("export", tmp_path / "m.mlir", "-o", tmp_path / "m.cpp", "--target", "micro")
    header = (tmp_path / "m.h").read_text()
    methods = "PadV2 CumSum L2Pool2D BatchMatMul ReverseV2 AddN Rfft DetectionPostprocess"
    assert re.findall(r"resolver\.Add(\w+)", header) == methods.split() and "M_OP_COUNT 10" in header
    assert "less what custom ops need" in header
    subprocess.run(["g++", *WARNINGS, "-fsyntax-only", "m.h"], cwd=tmp_path, check=True)
    assert builder.op_names(builder.read(bytes_in(tmp_path / "m.cpp"))) == builder.op_names(model.table)


def test_a_refusal_leaves_no_file_and_loses_none(quantfold, command, tmp_path):
    header = command[0].rename(tmp_path / "net.h")
    assert "is also an input" in quantfold("quantize", header, "-o", tmp_path / "net.cc", status=1).stderr
    (tmp_path / "chat").write_bytes(language_model.bundle(header.read_bytes()))
    assert "C array" in quantfold("quantize", tmp_path / "chat", "-o", tmp_path / "chat.cc", status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["chat", "net.h", "samples.npz"]
