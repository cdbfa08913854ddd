"""Fixtures for the tests that load the build's libraries into other programs."""

import importlib
import sys

import pytest


@pytest.fixture(scope="session")
def plain_build(build):
    if "QF_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text():
        pytest.skip("a sanitized library loads only into a sanitized program")
    return build


@pytest.fixture(scope="session")
def qf(plain_build):
    """The Python package."""
    sys.path.insert(0, str(plain_build / "python"))
    return importlib.import_module("quantfold")
