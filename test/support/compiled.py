"""Compiles upstream-dialect IR with stock mlir-opt and LLVM, and calls the result.

    outputs = compiled.build(llvm_bin, ir, tmp_path).run("main", [array])

Integers come back signed, because the IR's types are signless.
"""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np

# LLVM's name for each x86-64 level, and the flags of /proc/cpuinfo that running its code needs.
CPUS = {
    "baseline": ("x86-64", {"sse2"}),
    "avx2": ("x86-64-v3", {"avx2", "fma", "bmi2"}),
    "avx512": ("x86-64-v4", {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}),
}

PIPELINE = """builtin.module(func.func(llvm-request-c-wrappers),
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},
    buffer-deallocation-pipeline,convert-bufferization-to-memref,convert-linalg-to-loops,expand-strided-metadata,
    lower-affine,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts)"""


def tool(*command, text=None):
    """A command's standard output, given `text` as its input."""
    done = subprocess.run([str(word) for word in command], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command[0]} failed:\n{done.stderr[:4000]}"
    return done.stdout


def can_run(cpu):
    return CPUS[cpu][1] <= set(Path("/proc/cpuinfo").read_text().split())


def to_llvm(llvm_bin, ir):
    """LLVM IR, the same for every CPU."""
    dialect = tool(Path(llvm_bin, "mlir-opt"), f"--pass-pipeline={PIPELINE}", text=ir)
    return tool(Path(llvm_bin, "mlir-translate"), "--mlir-to-llvmir", text=dialect)


def to_library(llvm_bin, llvm_ir, directory, cpu, *, unroll=False):
    """The path of a shared library for one of CPUS. Loops are always vectorized; unrolling them takes far longer."""
    target = ["-mtriple=x86_64-linux-gnu", f"-mcpu={CPUS[cpu][0]}"]
    bitcode, code, library = (Path(directory, cpu + suffix) for suffix in (".bc", ".o", ".so"))
    runtime = Path(llvm_bin).resolve().parent / "lib"
    tool(
        Path(llvm_bin, "opt"), "-O2", f"-disable-loop-unrolling={int(not unroll)}", *target, "-o", bitcode, text=llvm_ir
    )
    tool(Path(llvm_bin, "llc"), *target, "-relocation-model=pic", "-filetype=obj", bitcode, "-o", code)
    tool("cc", "-shared", code, "-o", library, f"-L{runtime}", f"-Wl,-rpath,{runtime}", "-lmlir_c_runner_utils", "-lm")
    return library


def build(llvm_bin, ir, directory, cpu="baseline"):
    """A Library. Use a directory once per CPU: a path that is loaded is not read again."""
    return Library(to_library(llvm_bin, to_llvm(llvm_bin, ir), directory, cpu), ir)


def _memref(rank):
    fields = [("allocated", ctypes.c_void_p), ("aligned", ctypes.c_void_p), ("offset", ctypes.c_int64)]
    fields += [("sizes", ctypes.c_int64 * rank), ("strides", ctypes.c_int64 * rank)]
    return type("Memref", (ctypes.Structure,), {"_fields_": fields})


def _describe(array):
    strides = tuple(int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim))
    return _memref(array.ndim)(array.ctypes.data, array.ctypes.data, 0, array.shape, strides)


def _copy_out(memref, dtype):
    data = ctypes.string_at(
        memref.aligned + memref.offset * dtype.itemsize, dtype.itemsize * int(np.prod(memref.sizes))
    )
    return np.frombuffer(data, dtype).reshape(tuple(memref.sizes))


class Library:
    """A loaded library, and the IR that tells what its functions return."""

    def __init__(self, path, ir):
        self._library = ctypes.CDLL(str(path))
        self._results = {}
        for name, results in re.findall(r"func\.func @([\w.]+)\(.*?\) -> (.*)", ir):
            tensors = re.findall(r"tensor<((?:[\d?]+x)*)([if])(\d+)>", results)
            self._results[name] = [
                (sizes.count("x"), np.dtype(f"{kind}{max(int(bits) // 8, 1)}")) for sizes, kind, bits in tensors
            ]

    def run(self, function, inputs):
        """The list of a function's results."""
        inputs = [np.array(array, order="C") for array in inputs]
        fields = [(f"result{i}", _memref(rank)) for i, (rank, _) in enumerate(self._results[function])]
        results = type("Results", (ctypes.Structure,), {"_fields_": fields})()
        arguments = [results, *map(_describe, inputs)]
        self._library[f"_mlir_ciface_{function}"](*map(ctypes.byref, arguments))
        memrefs = [getattr(results, name) for name, _ in fields]
        outputs = [
            _copy_out(memref, dtype) for memref, (_, dtype) in zip(memrefs, self._results[function], strict=True)
        ]
        for block in {memref.allocated for memref in memrefs}:  # A reshape shares its operand's.
            ctypes.CDLL(None).free(ctypes.c_void_p(block))
        return outputs
