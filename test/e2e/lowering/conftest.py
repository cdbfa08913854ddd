"""Fixtures that lower a model once and run it on each back end."""

import functools
import re

import pytest

from support import compiled, iree_runner, lowered


class Lowered:
    """A model's lowered IR."""

    def __init__(self, ir, directory, llvm_bin):
        self.ir, self.directory, self.llvm_bin = ir, directory, llvm_bin

    @functools.cached_property
    def llvm_ir(self):
        return compiled.to_llvm(self.llvm_bin, self.ir)

    def program(self, backend):
        """Compiles for IREE or one of compiled.CPUS, and then skips the test if this machine cannot run that."""
        if backend == "iree":
            return iree_runner.build(self.ir)
        library = compiled.to_library(self.llvm_bin, self.llvm_ir, self.directory, backend)
        if not compiled.can_run(backend):
            pytest.skip(f"compiled for {backend}, which this CPU cannot run")
        return compiled.Library(library, self.ir)


@pytest.fixture(scope="session")
def lower(build, llvm_bin, tmp_path_factory):
    def run(model, options=""):
        directory = tmp_path_factory.mktemp("lowered")
        return Lowered(lowered.lower(build / "bin", model, directory, options), directory, llvm_bin)

    return run


@pytest.fixture(scope="session")
def skip_if_sanitized(build):
    """Every back end gets the same IR, so one is enough to run our own code under a sanitizer."""

    def skip():
        if re.search(r"^QF_SANITIZE:\w+=.", (build / "CMakeCache.txt").read_text(), re.MULTILINE):
            pytest.skip("a sanitized build checks baseline x86-64 only")

    return skip


@pytest.fixture(params=[*compiled.CPUS, "iree"])
def backend(request, skip_if_sanitized):
    if request.param != "baseline":
        skip_if_sanitized()
    return request.param
