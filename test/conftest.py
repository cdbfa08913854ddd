"""Fixtures that find the build, LLVM's tools and the shared material."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Tool:
    """A program of the build. A call runs it and checks its exit status; as a path it is the program's file."""

    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def __call__(self, *arguments, status=0, **options):
        command = [str(self.path), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, **options)
        assert done.returncode == status, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("QF_BUILD_DIR", ROOT / "build"))


@pytest.fixture(scope="session")
def quantfold(build):
    return Tool(build / "bin" / "quantfold")


@pytest.fixture(scope="session")
def quantfold_opt(build):
    return Tool(build / "bin" / "quantfold-opt")


@pytest.fixture(scope="session")
def llvm_bin():
    return Path(os.environ.get("QF_LLVM_BIN") or subprocess.getoutput("llvm-config-22 --bindir"))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "models").is_dir():
        pytest.skip("../shared is absent")
    return folder
