"""What the functions return."""

import html
import os
import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._job import File, PathName, open_job


def _write_whole(path: PathName, data: bytes) -> None:
    """An earlier file stays as it is unless all of the new one is written."""
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device must not be replaced.
        Path(path).write_bytes(data)
        return
    target = Path(path).resolve()
    partial = target.with_name(f".quantfold-{uuid.uuid4().hex}.tmp")
    try:
        partial.write_bytes(data)
        if target.exists():
            shutil.copymode(target, partial)
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


class Model(bytes):
    """The bytes of a quantized model, with what the command says about it."""

    summary: str = ""
    report: dict[str, Any]  # What --json prints.
    recipe: dict[str, Any] | None = None  # From `tune`: `quantize(recipe=...)` gives the same model.
    target: str | None = None

    def save(self, path: PathName) -> None:
        """As with -o, a name such as model.cc gives a C array, with model.h."""
        if Path(path).suffix not in (".c", ".cc", ".cpp", ".cxx"):
            _write_whole(path, self)
            return
        with open_job("import", {}) as reading:
            reading.set_file("model", self)
            ir = reading.set_scratch("output")
            reading.run()
            with open_job("export", {"input": ir, "output": path, "target": self.target}) as writing:
                writing.run()

    def __repr__(self) -> str:
        return self.summary.rstrip()

    __str__ = __repr__


@dataclass(frozen=True, repr=False)
class Statistics:
    """The contents of a statistics file."""

    data: bytes

    @classmethod
    def load(cls, path: PathName) -> "Statistics":
        return cls(Path(path).read_bytes())

    def save(self, path: PathName) -> None:
        _write_whole(path, self.data)

    def merge(self, *others: File) -> "Statistics":
        """What one calibration on the samples of all gives, whatever the order and the grouping."""
        with open_job("merge-stats", {}) as job:
            for number, part in enumerate((self, *others)):
                job.set("stats", job.path_of(f"statistics {number}", part))
            output = job.set_scratch("output")
            job.run()
            return Statistics.load(output)

    def __bytes__(self) -> bytes:
        return self.data

    def __repr__(self) -> str:
        return f"<quantfold.Statistics of {len(self.data)} bytes>"


@dataclass(frozen=True, repr=False)
class Comparison:
    """How a quantized model differs from its original. A notebook shows the page."""

    summary: str
    report: dict[str, Any] = field(hash=False)  # What --json prints.
    html: str  # What --html writes.

    def save(self, path: PathName) -> None:
        """Writes the page."""
        _write_whole(path, self.html.encode())

    def __repr__(self) -> str:
        return self.summary.rstrip()

    def _repr_html_(self) -> str:
        # The frame keeps the page's script and styles apart from the notebook's.
        return (
            f'<iframe title="quantfold compare" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 900px; border: 0"></iframe>'
        )
