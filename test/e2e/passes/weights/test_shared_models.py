"""The shared cases and public models, under the schemes without samples."""

import subprocess
import sys

import pytest


def check(shared, tool, *arguments):
    done = subprocess.run(
        [sys.executable, shared / "tools" / tool, *arguments], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_cases(quantfold, shared):
    check(
        shared, "check_cases.py", quantfold, shared / "cases", "dynamic-int8", "weight-int8", "float16", "dynamic-int4"
    )


@pytest.mark.parametrize("scheme", ["dynamic-int8", "weight-int8", "float16", "dynamic-int4", "weight-int4"])
def test_public_models(quantfold, shared, scheme):
    # The schemes share all but their last step, so one takes every model.
    check(
        shared, "sweep.py", quantfold, scheme, shared / "models" / ("" if scheme == "dynamic-int8" else "mlperf-tiny")
    )
