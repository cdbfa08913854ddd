"""lit's configuration. `%opt` is the driver, or with -Dplugin=1 the stock mlir-opt with our plugin."""
# ruff: noqa: F821

import os
from pathlib import Path

import lit.formats

source = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", source.parent / "build")).resolve()
llvm_bin = lit_config.params.get("llvm_bin") or os.popen("llvm-config-22 --bindir").read().strip()
way = "plugin" if lit_config.params.get("plugin") else "driver"

config.name = f"quantfold-{way}"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs", "e2e", "fuzz", "support", "unit"]
config.test_source_root = source
config.test_exec_root = build / "test" / way
config.available_features.add(way)
config.environment["PATH"] = os.pathsep.join([str(build / "bin"), llvm_bin, os.environ["PATH"]])
plugin = build / "lib" / "libQuantfoldPlugin.so"
opt = f"bash {source / 'plugin-opt'} {plugin}" if way == "plugin" else "quantfold-opt"
config.substitutions += [("%opt", opt), ("%plugin", str(plugin))]
