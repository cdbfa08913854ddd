"""What `cmake --install` gives, used from outside the tree."""

import os
import re
import subprocess

import pytest

PASS, OPTIONS = "tfl-prepare-quantize-dynamic-range", "min-elements-for-weights=2000"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


def only(prefix, name):
    (path,) = prefix.rglob(name)
    return path


def defined_symbols(*arguments):
    return set(run("nm", "--defined-only", "--extern-only", "--format=just-symbols", *arguments).split())


@pytest.fixture(scope="module")
def prefix(plain_build, tmp_path_factory):
    """An installed tree that has been moved."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", plain_build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def model(root):
    return root / "examples/waveforms/model.tflite"


def test_every_part_is_installed(prefix):
    for name in ["bin/quantfold", "bin/quantfold-compile", "bin/quantfold-opt"]:
        assert re.fullmatch(r"\S+ \d+\.\d+\.\d+ \(MLIR 22\.\S+\)\n", run(prefix / name, "--version", env={}))
    for name in ["man/man1/quantfold.1", "bash-completion/completions/quantfold", "zsh/vendor-completions/_quantfold"]:
        assert "quantize" in (prefix / "share" / name).read_text()


@pytest.mark.parametrize("name", ["bin/quantfold", "libquantfold.so"])
def test_needs_only_the_c_library(prefix, name):
    assert set(re.findall(r"(\S+) =>", run("ldd", only(prefix, name)))) == {"libc.so.6", "libm.so.6"}


def test_libraries_export_only_the_public_api(prefix):
    def declared(header):
        return set(re.findall(r"\b(quantfold_\w+)\(", only(prefix, header).read_text()))

    assert defined_symbols("--dynamic", only(prefix, "libquantfold.so")) == declared("quantfold.h")
    assert defined_symbols("--dynamic", only(prefix, "libQuantfoldPlugin.so")) == {"mlirGetPassPluginInfo"}
    # The archive also has copies of inline C++ from MLIR's headers, which the linker merges with the caller's.
    archive = defined_symbols(only(prefix, "libQuantfoldPasses.a"))
    assert {name for name in archive if not re.match(r"_Z\w*?(4mlir|4llvm|St)|DW\.ref\.", name)} == declared("passes.h")


def test_cmake_package_serves_both_headers(prefix, root, model, quantfold, quantfold_opt, tmp_path):
    run("cmake", "-S", root / "examples/c", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_C_FLAGS=-std=c11 -Wall -Wextra -Wpedantic -Werror")  # fmt: skip
    run("cmake", "--build", tmp_path)

    summary = run(tmp_path / "quantize", model, "out", "scheme", "float16", cwd=tmp_path)
    ours = (tmp_path / "out").read_bytes()
    assert summary == quantfold("quantize", model, "-o", "out", "--scheme", "float16", cwd=tmp_path).stdout
    assert ours == (tmp_path / "out").read_bytes()

    quantfold("import", model, "-o", tmp_path / "model.mlir")
    printed = run(tmp_path / "run-pass", tmp_path / "model.mlir", PASS, OPTIONS)
    assert '"tfl.quantize"' in printed
    assert printed.strip() == quantfold_opt(tmp_path / "model.mlir", f"--{PASS}={OPTIONS}").stdout.strip()


def test_pkg_config_serves_c_and_cxx(prefix, tmp_path):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(only(prefix, "pkgconfig"))}
    flags = run("pkg-config", "--cflags", "--libs", "quantfold", env=environment).split()
    for compiler in ["cc", "c++"]:
        source = tmp_path / "version.c"
        source.write_text("#include <quantfold/quantfold.h>\nint main(void) { return !quantfold_version()[0]; }\n")
        run(compiler, source, "-o", tmp_path / "version", *flags)
        run(tmp_path / "version", env={"LD_LIBRARY_PATH": str(only(prefix, "libquantfold.so").parent)})


def test_installed_plugin_loads_into_stock_mlir_opt(prefix, model, llvm_bin):
    ir = run(prefix / "bin/quantfold", "import", model, "-o", "-")
    pipeline = f"--pass-pipeline=builtin.module({PASS}{{{OPTIONS}}})"
    plugin = f"--load-pass-plugin={only(prefix, 'libQuantfoldPlugin.so')}"
    printed = run(llvm_bin / "mlir-opt", plugin, "--allow-unregistered-dialect", pipeline, input=ir)
    assert '"tfl.quantize"' in printed
    assert printed == run(prefix / "bin/quantfold-opt", pipeline, input=ir)


def test_deb_holds_the_installed_tree(plain_build, prefix, tmp_path):
    # The two slow steps are left to scripts/package.
    quick = ["-D", "CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd"]
    run("cpack", "--config", plain_build / "CPackConfig.cmake", "-B", tmp_path, *quick)
    (package,) = tmp_path.glob("quantfold_*.deb")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert {path.relative_to(usr) for path in usr.rglob("*")} == {
        path.relative_to(prefix) for path in prefix.rglob("*")
    }
    assert run(usr / "bin/quantfold", "--version").startswith("quantfold ")
