"""One run of a command: its options, its scratch folder, its messages and its errors."""

import inspect
import json
import os
import re
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, SupportsBytes

from . import _library
from ._scratch import scratch_folder

PathName = str | os.PathLike[str]
File = PathName | bytes | bytearray | memoryview | SupportsBytes
Option = PathName | float | Iterable[str] | Iterable[float] | None
Progress = Callable[[str, int, int], object]


class Error(Exception):
    """Bad input or a failure. The text is what the command prints after "error: "."""


class UsageError(Error, ValueError):
    """An option that is unknown, missing or wrong: the command's exit status 2."""


class QuantfoldWarning(UserWarning):
    """What the command prints after "warning: "."""


def _words(name: str, value: Option) -> list[str]:
    """The value as the command line has it: a word for each use of the flag."""
    if value is None:
        return []
    if isinstance(value, str | bytes | os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, re.Pattern):
        raise TypeError(f"{name}: takes a pattern's text, not a compiled pattern")
    if not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        return [str(value)]
    items: list[Any] = list(value)
    words = [word for item in items for word in _words(name, item)]
    return words if all(isinstance(item, str) for item in items) else [",".join(words)]


def _warn(message: str) -> None:
    """Warns at the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, QuantfoldWarning, stacklevel=level)


class Job:
    """The library works on files, so data in memory goes through `folder`, under the argument's name."""

    def __init__(self, command: str, folder: Path) -> None:
        self.folder = folder
        self.given: dict[str, str] = {}  # The last value of each option.
        self._handle = _library.job_create(command.encode())
        # Not at the end of a `with`: after a second Ctrl-C, the run's thread still holds the job.
        weakref.finalize(self, _library.job_destroy, self._handle).atexit = False

    def set(self, name: str, value: Option) -> None:
        name = name.replace("_", "-")
        for word in _words(name, value):
            self.given[name] = word
            if "\0" in word:
                raise UsageError(f"{name}: holds a NUL character")
            self._check(_library.job_set(self._handle, name.encode(), os.fsencode(word)))

    def path_of(self, name: str, file: File) -> PathName:
        if isinstance(file, str | os.PathLike):
            return file
        if not isinstance(file, bytes | bytearray | memoryview | SupportsBytes):
            raise TypeError(f"{name}: takes a path or bytes, not {type(file).__name__}")
        (self.folder / name).write_bytes(file if isinstance(file, bytes | bytearray | memoryview) else bytes(file))
        return self.folder / name

    def set_file(self, name: str, file: File | None) -> PathName | None:
        """Returns the path that was set."""
        path = None if file is None else self.path_of(name, file)
        self.set(name, path)
        return path

    def set_scratch(self, name: str, suffix: str = "") -> Path:
        """Sets an argument to a file in the folder, which the caller or the command then writes."""
        if name in self.given:
            raise UsageError(f"there is no option {name.replace('-', '_')} in Python: the result holds that file")
        path = self.folder / f"{name}{suffix}"
        self.set(name, path)
        return path

    def set_metric(self, measure: Callable[[Any, Any, int], float], max_drop: float) -> None:
        self._metric = _library.MetricCallback(measure)  # The library holds no reference to it.
        self._check(_library.job_set_metric(self._handle, self._metric, None, max_drop))

    def run(self, progress: Progress | None = None) -> None:
        """The work runs on a thread of its own, so that this one can take Ctrl-C and call Python code that raises."""
        events: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        with ThreadPoolExecutor(1, "quantfold") as pool:
            try:
                status = pool.submit(self._work, events.put, progress)
                status.add_done_callback(lambda _: events.put(None))
                while event := events.get():
                    event()
            finally:
                _library.job_stop(self._handle)
        self._check(status.result())

    @property
    def summary(self) -> str:
        return self.tidy(_library.job_summary(self._handle).decode())

    @property
    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.tidy(_library.job_json(self._handle).decode()))
        return report

    def tidy(self, text: str) -> str:
        """Names scratch files by their argument, and counts samples across the files that `_samples` wrote."""
        prefix = re.escape(f"{self.folder}/")
        if re.match(rf"{prefix}\w+/\d+\.npz", text):  # The first axis of such a file is not the user's.
            text = re.sub(
                r"(?<=has shape )\S+, so samples of shape | \(the array's first axis counts samples\)", "", text
            )
        text = re.sub(
            rf"{prefix}(\w+)/(\d+)\.npz(?:, sample (\d+))?",
            lambda found: f"{found[1]}, sample {int(found[2]) + int(found[3] or 0)}",
            text,
        )
        return re.sub(prefix, "", text)

    def _work(self, post: Callable[[Callable[[], object]], None], progress: Progress | None) -> int:
        on_warning = _library.WarningCallback(lambda _, text: post(partial(_warn, self.tidy(text.decode()))))
        _library.job_on_warning(self._handle, on_warning, None)
        if progress:
            on_progress = _library.ProgressCallback(lambda _, step, *at: post(partial(progress, step.decode(), *at)))
            _library.job_on_progress(self._handle, on_progress, None)
        return int(_library.job_run(self._handle))

    def _check(self, status: int) -> None:
        if status == _library.STOPPED:
            raise KeyboardInterrupt
        if status:
            kind = UsageError if status == _library.WRONG_USAGE else Error
            raise kind(self.tidy(_library.job_error(self._handle).decode()))


@contextmanager
def open_job(command: str, options: Mapping[str, Option]) -> Iterator[Job]:
    with scratch_folder() as folder:
        job = Job(command, folder)
        for name, value in options.items():
            job.set(name, value)
        yield job
