"""Fixtures that compile a model for each instruction set, and run it."""

from pathlib import Path

import pytest

from support import objects

AVX512 = {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
# For each instruction set: the options that choose it, and the flags of /proc/cpuinfo that its code needs.
MACHINES = {
    "sse2": (["--cpu", "x86-64"], {"sse2"}),
    "avx2": (["--cpu", "x86-64-v3"], {"avx2", "fma", "bmi2"}),
    "avx-vnni": (["--cpu", "alderlake"], {"avx_vnni", "gfni"}),
    "avx512": (["--cpu", "x86-64-v4"], AVX512),
    "avx512-vnni": (["--cpu", "cascadelake"], AVX512 | {"avx512_vnni"}),
    "avx512-vbmi": (["--cpu", "icelake-client"], AVX512 | {"avx512_vnni", "avx512_vbmi2", "gfni"}),
    "neon": (["--triple", "aarch64-linux-gnu"], None),
    "neon-dot": (["--triple", "aarch64-linux-gnu", "--cpu", "cortex-a76"], None),
    "scalar": (["--triple", "thumbv7em-none-eabi", "--cpu", "cortex-m4"], None),
}


@pytest.fixture(scope="session")
def compiler(build, quantfold):
    return type(quantfold)(build / "bin" / "quantfold-compile")


@pytest.fixture
def program_for(compiler, build, tmp_path):
    """Compiles a model for an instruction set. The test is skipped if nothing here can run that."""

    def make(model, isa):
        options, flags = MACHINES[isa]
        is_sanitized = "QF_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text()
        if is_sanitized and isa not in ("avx512-vbmi", "scalar"):
            pytest.skip("two instruction sets are enough to run our own code under a sanitizer")
        path = tmp_path / f"net{len(list(tmp_path.glob('*.o')))}.o"
        header = objects.compile_model(compiler, model, path, *options)
        assert f"({isa})" in path.with_suffix(".h").read_text()
        if flags is None:
            return objects.Emulated(path, header, isa == "scalar")
        if not flags <= set(Path("/proc/cpuinfo").read_text().split()):
            pytest.skip(f"compiled for {isa}, which this CPU cannot run")
        return objects.Native(path, header)

    return make


@pytest.fixture(params=MACHINES)
def isa(request):
    return request.param
