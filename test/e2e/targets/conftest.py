"""Takes a batch of small models through the commands."""

import json
import os

import numpy as np
import pytest

from support import builder, runtimes


class Job:
    """A `Sampled` model in a folder of its own."""

    def __init__(self, quantfold, folder, sampled):
        self.quantfold, self.sampled, self.samples = quantfold, sampled, sampled.samples
        self.original, self.data = sampled.model.save(folder / "float.tflite"), folder / "samples.npz"
        self.output = folder / "out.tflite"
        np.savez(self.data, **self.samples)

    def run(self, *arguments, status=0, gpu=False):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("VK_")}
        environment |= runtimes.software_gpu() if gpu else {"VK_ICD_FILENAMES": os.devnull}
        return self.quantfold(*arguments, status=status, env=environment)

    def quantize(self, target, scheme, *flags, **options):
        needs = (
            ["--calibration", self.data, "--steps", 1, "--threads", 1]
            if scheme.startswith("int")
            else ["--min-elements", 0]
        )
        targets = ["--target", target] if target else []
        return self.run(
            "quantize", self.original, "-o", self.output, "--scheme", scheme, *targets, *needs, *flags, **options
        )

    def summary(self, target, scheme, *flags, **options):
        return json.loads(self.quantize(target, scheme, "--json", *flags, **options).stdout)

    def inspect(self, path, target):
        return json.loads(self.run("inspect", path, "--target", target, "--json").stdout)

    def ops(self):
        return builder.op_names(builder.read(self.output))

    def sqnrs(self, runtime, path=None):
        """Of each model in a batch, by name."""
        found = runtimes.sqnrs(runtime, self.original, path or self.output, self.samples)
        return {name: min(found[i] for i in positions) for name, positions in self.sampled.positions.items()}

    def worst_sqnr(self, runtime):
        return min(runtimes.sqnrs(runtime, self.original, self.output, self.samples))


@pytest.fixture(scope="session")
def job(quantfold, tmp_path_factory):
    return lambda sampled: Job(quantfold, tmp_path_factory.mktemp("job"), sampled)
