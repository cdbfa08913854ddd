"""Compiles upstream-dialect IR with IREE for this machine's CPU, and calls the result.

    outputs = iree_runner.build(ir).run("main", [array])

Integers come back signed, because the IR's types are signless.
"""

import iree.compiler
import iree.runtime
import numpy as np

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",  # The reference fully connected kernel rescales in f64.
]


class Module:
    def __init__(self, flatbuffer):
        self._module = iree.runtime.load_vm_flatbuffer(flatbuffer, driver="local-sync")

    def run(self, function, inputs):
        """The list of a function's results."""
        results = self._module[function](*(x.view(np.int8) if x.dtype == np.uint8 else x for x in inputs))
        return [np.array(result.to_host()) for result in (results if isinstance(results, tuple) else [results])]


def build(ir):
    return Module(iree.compiler.compile_str(ir, extra_args=FLAGS))
