"""The programs, models and limits of one benchmark run."""

from dataclasses import dataclass
from pathlib import Path

from processes import Job


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    data: Path  # A folder with NAME.eval.npz, and perhaps NAME.calib.npz and NAME.labels.npy.

    def file(self, suffix: str) -> Path:
        return self.data / f"{self.name}.{suffix}"


@dataclass(frozen=True)
class Setup:
    quantfold: Path
    peer_command: list[str]
    floor_command: list[str]
    scratch: Path
    runs: int
    seconds: float
    samples: int

    def ours(self, model: Path, scheme: str, *flags: str | Path, label: str = "ours") -> Job:
        output = self.scratch / f"{label}{model.suffix}"
        return Job([self.quantfold, "quantize", model, "-o", output, "--scheme", scheme, *flags], output)

    def peer(self, model: Path, scheme: str) -> Job:
        output = self.scratch / "peer.tflite"
        return Job([*self.peer_command, scheme, model, output], output)

    def floor(self, model: Path, output_bytes: int, threads: int) -> Job:
        output = self.scratch / "floor.bin"
        return Job([*self.floor_command, model, output, str(output_bytes), str(threads)], output)
