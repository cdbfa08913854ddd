"""Temporary folders that are removed even if the process is told to end."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# With the process that made each: a forked child, such as a data loader's worker, must leave its parent's alone.
_folders: dict[str, int] = {}


def _clean_up_and_end(number: int, _frame: object) -> None:
    for folder, owner in list(_folders.items()):
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A program's own handler stays in place, and only the main thread can set one."""
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if threading.current_thread() is threading.main_thread() and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(_restore, number)
                signal.signal(number, _clean_up_and_end)
        folder = TemporaryDirectory(prefix="quantfold-")
        _folders[folder.name] = os.getpid()
        stack.callback(_folders.pop, folder.name)
        yield Path(stack.enter_context(folder))


def _restore(number: int) -> None:
    if signal.getsignal(number) is _clean_up_and_end:
        signal.signal(number, signal.SIG_DFL)
