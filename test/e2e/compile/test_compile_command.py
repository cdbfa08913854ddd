"""What quantfold-compile writes, and what it refuses."""

import re

import numpy as np
import pytest

from support import builder, compiled, litert, objects


def layer(seed=0, shape=(-1, 24), name="x"):
    model, rng = builder.Model(), np.random.default_rng(seed)
    g = model.main
    x = g.input(shape, np.int8, quant=(0.1, -3), name=name)
    weights = g.constant(rng.integers(-127, 128, (40, 24)), np.int8, quant=(0.01, 0))
    y = g.op("FULLY_CONNECTED", [x, weights, None], g.tensor([-1, 40], np.int8, quant=(0.5, 7)))
    g.output(g.op("DEQUANTIZE", [y], g.tensor([-1, 40])), y)
    return model


def test_two_models_link_into_one_program(compiler, tmp_path):
    models = {"first": layer(1), "other": layer(2, name="*/ \\\n??/ #error")}
    for name, model in models.items():
        objects.compile_model(compiler, model, tmp_path / f"{name}.o", "--name", name, "--cpu", "x86-64")
    source = """#include <stdio.h>
        #include "first.h"
        #include "other.h"
        alignas(64) static char arena[FIRST_ARENA_BYTES + OTHER_ARENA_BYTES];
        int main() {
          int8_t input[FIRST_INPUT0_COUNT] = {5, -100, 77}, stored[OTHER_OUTPUT1_COUNT];
          FIRST_OUTPUT0_TYPE reals[FIRST_OUTPUT0_COUNT];
          first_run(input, reals, stored, arena);
          for (float real : reals) printf("%.9g ", real);
          other_run(input, reals, stored, arena);
          for (int8_t one : stored) printf("%.9g ", OTHER_OUTPUT1_SCALE * (one - OTHER_OUTPUT1_ZERO_POINT));
        }"""
    files = [tmp_path / f"{name}.o" for name in models]
    compiled.tool(
        "c++", "-Wall", "-Werror", f"-I{tmp_path}", *files, "-xc++", "-", "-o", tmp_path / "both", text=source
    )
    x = np.pad(np.int8([[5, -100, 77]]), ((0, 0), (0, 21)))
    expected = np.concatenate([litert.run(model, x, "reference")[0][0] for model in models.values()])
    assert np.array_equal(np.float32(compiled.tool(tmp_path / "both").split()), expected)


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "aarch64-linux-gnu", "thumbv6m-none-eabi", "riscv32-none-elf"])
def test_the_object_is_self_contained(compiler, llvm_bin, tmp_path, triple):
    header = objects.compile_model(compiler, layer(), tmp_path / "2nd try.o", "--triple", triple)
    assert (header.inputs, header.macros["INPUT0_ZERO_POINT"]) == ([((1, 24), np.int8)], "(-3)")
    symbols = re.findall(r"(\w) (\S+)$", compiled.tool(llvm_bin / "llvm-nm", tmp_path / "2nd try.o"), re.MULTILINE)
    assert [name for kind, name in symbols if kind.isupper() and kind != "U"] == ["net_2nd_try_run"]
    assert [name for kind, name in symbols if kind == "U" and not name.startswith("__")] == []
    assert not re.search(r"\.t?(data|bss)", compiled.tool(llvm_bin / "llvm-size", "-A", tmp_path / "2nd try.o"))


def with_cumsum():
    model = builder.Model()
    g = model.main
    g.output(g.op("CUMSUM", [g.input([4]), g.constant(0, np.int32)], g.tensor([4], name="totals")))
    return model


@pytest.mark.parametrize(
    ("model", "options", "status", "message"),
    [
        (with_cumsum(), [], 1, "'totals': 'tfl.cumsum' op cannot be lowered"),
        (layer(shape=(1, -1, 24)), [], 1, "'x', with a dynamic size on axis 1"),
        (b"not a model", [], 1, "model.tflite: "),
        (layer(), ["--cpu", "cortex-m4"], 2, "has no CPU 'cortex-m4'"),
        (layer(), ["--cpu", "pentium"], 2, "has no CPU 'pentium'"),
        (layer(), ["--triple", "abacus"], 2, "--triple: "),
        (layer(), ["--triple", "nvptx64-nvidia-cuda"], 2, "--triple: "),
        (layer(), ["--triple", "aarch64-linux-gnu", "--cpu", "native"], 2, "--cpu: "),
        (layer(), ["--name", "a-b"], 2, "not a C identifier"),
        (layer(), ["-o", "net.h"], 2, "the path of an object file"),
        (layer(), ["-o", "model.tflite"], 1, "would be lost"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_writes_nothing(compiler, tmp_path, model, options, status, message):
    before = {"model.tflite": builder.content(model), "net.o": b"earlier"}
    for name, content in before.items():
        (tmp_path / name).write_bytes(content)
    assert message in compiler("model.tflite", "-o", "net.o", *options, status=status, cwd=tmp_path).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
