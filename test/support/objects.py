"""Compiles models with quantfold-compile, and calls the result: in this process, or under QEMU for Arm."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np

from support import builder, compiled

BOARD = Path(__file__).resolve().parents[2] / "examples" / "cortex-m"
GUARD = 64  # Bytes after the arena and after each output, which must stay as they are.


class Header:
    """What a generated header declares."""

    def __init__(self, path):
        text = Path(path).read_text()
        self.name, parameters = re.search(r"void (\w+)_run\((.*)\);", text).groups()
        self.macros = dict(re.findall(rf"#define {self.name.upper()}_(\w+) (.*)", text))
        self.arena_bytes = int(self.macros["ARENA_BYTES"])
        self.inputs, self.outputs = [], []
        for kind, port in re.findall(r"(\w+) \*((?:in|out)put\d+)", parameters):
            shape = tuple(map(int, re.findall(r"\d+", self.macros[f"{port.upper()}_SHAPE"])))
            dtype = np.dtype({"float": "float32", "double": "float64"}.get(kind, kind.removesuffix("_t")))
            ports = self.inputs if port.startswith("in") else self.outputs
            ports.append((shape[: int(self.macros[f"{port.upper()}_RANK"])], dtype))


def compile_model(program, model, path, *options):
    """Writes the object file at `path`, and gives its header."""
    source = Path(path).with_suffix(".tflite")
    source.write_bytes(builder.content(model))
    compiled.tool(program, source, "-o", path, *options)
    return Header(Path(path).with_suffix(".h"))


def _guarded(size):
    block = np.full(size + 2 * GUARD, 0xA5, np.uint8)
    start = -block.ctypes.data % 64
    return block[start : start + size + GUARD]


class Native:
    """An object for this machine, loaded as a library. A path is loaded only once."""

    def __init__(self, path, header):
        library = Path(path).with_suffix(".so")
        compiled.tool("cc", "-shared", "-Wl,-z,text,-z,defs", path, "-o", library, "-lm")
        self.header, self._function = header, ctypes.CDLL(str(library))[f"{header.name}_run"]
        sizes = [int(np.prod(shape)) * dtype.itemsize for shape, dtype in header.outputs]
        self._blocks = [_guarded(size) for size in (*sizes, header.arena_bytes)]

    def bind(self, inputs):
        """A function of no arguments that runs the model on these arrays, which the caller keeps."""
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*inputs, *self._blocks)]
        return lambda: self._function(*pointers)

    def run(self, inputs):
        inputs = [np.array(array, order="C") for array in inputs]
        assert [array.shape for array in inputs] == [shape for shape, _ in self.header.inputs]
        self.bind(inputs)()
        assert all((block[-GUARD:] == 0xA5).all() for block in self._blocks), "it wrote past an array's end"
        pairs = zip(self._blocks, self.header.outputs, strict=False)
        return [block[:-GUARD].view(dtype).reshape(shape).copy() for block, (shape, dtype) in pairs]


class Emulated:
    """An object for AArch64 or a Cortex-M4, in a program that reads its inputs from a file and writes its outputs."""

    def __init__(self, path, header, is_board=False):
        self.header, self._program = header, Path(path).with_suffix(".elf")
        sizes = [int(np.prod(shape)) * dtype.itemsize for shape, dtype in header.inputs + header.outputs]
        arrays = [f"a{i}" for i in range(len(sizes))]
        lines = ["#include <stdio.h>", f'#include "{Path(path).with_suffix(".h")}"']
        lines += [f"_Alignas(8) char {name}[{size}];" for name, size in zip(arrays, sizes, strict=True)]
        lines += [f"_Alignas(64) char arena[{header.arena_bytes}];", "int main(void) {"]
        lines += ['FILE *in = fopen("inputs", "rb"), *out = fopen("outputs", "wb");']
        lines += [f"fread({name}, 1, sizeof {name}, in);" for name in arrays[: len(header.inputs)]]
        lines += [f"{header.name}_run({''.join(f'(void *){name}, ' for name in arrays)}arena);"]
        lines += [f"fwrite({name}, 1, sizeof {name}, out);" for name in arrays[len(header.inputs) :]]
        link, self._emulator = ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]
        if is_board:
            link = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "--specs=rdimon.specs", "-T", BOARD / "board.ld"]
            link.append(BOARD / "board.c")
            self._emulator = ["qemu-system-arm", "-M", "mps2-an386", "-nographic", "-semihosting", "-kernel"]
        compiled.tool(*link, path, "-xc", "-", "-o", self._program, "-lm", text="\n".join([*lines, "fclose(out); }"]))

    def run(self, inputs):
        folder = self._program.parent
        (folder / "inputs").write_bytes(b"".join(array.tobytes() for array in inputs))
        subprocess.run([*self._emulator, self._program], cwd=folder, stdin=subprocess.DEVNULL, check=True, timeout=300)
        data = (folder / "outputs").read_bytes()
        outputs = []
        for shape, dtype in self.header.outputs:
            outputs.append(np.frombuffer(data, dtype, int(np.prod(shape))).reshape(shape))
            data = data[outputs[-1].nbytes :]
        return outputs
