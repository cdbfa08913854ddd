"""Checks an installed wheel. Run it with the environment's Python; the argument is the folder examples/waveforms."""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import quantfold

example = Path(sys.argv[1]).resolve()
model, samples = example / "model.tflite", example / "calibration.npz"
command = Path(sys.prefix) / "bin" / "quantfold"

required = {re.match(r"[\w-]+", line)[0] for line in importlib.metadata.requires("quantfold") if "extra" not in line}
assert required == {"ai-edge-litert", "numpy"}, required

libraries = [file.locate() for file in importlib.metadata.files("quantfold") if file.suffix == ".so"]
assert len(libraries) == 2, libraries
for binary in [command, *libraries]:
    linked = set(re.findall(r"(\S+) =>", subprocess.check_output(["ldd", binary], text=True)))
    assert linked <= {"libc.so.6", "libm.so.6"}, (binary, linked)

with tempfile.TemporaryDirectory() as folder:
    for scheme in ["int8", "weight-int4"]:
        arguments = ["quantize", model, "-o", "out", "--scheme", scheme, "--calibration", samples]
        subprocess.run([command, *arguments], cwd=folder, env={}, check=True, stdout=subprocess.DEVNULL)
        assert quantfold.quantize(model, scheme=scheme, calibration=samples) == Path(folder, "out").read_bytes()
assert "libquantfold-blas.so" in Path("/proc/self/maps").read_text(), "GPTQ did not use the wheel's BLAS"
print(f"The wheel of quantfold {quantfold.__version__} works.")
