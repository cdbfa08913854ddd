"""Errors, warnings, Ctrl-C and threads."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest


@pytest.mark.parametrize(
    ("model", "options", "status"),
    [
        ("missing\x1b.tflite", {}, 1),
        (__file__, {}, 1),
        (None, {"scheme": "int3"}, 2),
        (None, {"scheme": "int8"}, 2),
        (None, {"min_element": 3}, 2),
        (None, {"scheme": "int8", "calibration": __file__}, 1),
    ],
    ids=range(6),
)
def test_errors_have_the_commands_text(qf, quantfold, example, tmp_path, model, options, status):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    printed = quantfold("quantize", model or example.model, "-o", tmp_path / "out", *flags, status=status).stderr
    with pytest.raises(qf.Error) as raised:
        qf.quantize(model or example.model, **options)
    assert printed.partition("Try `")[0] == f"error: {raised.value}\n"
    assert isinstance(raised.value, qf.UsageError) == (status == 2)


def test_arguments_that_only_python_can_get_wrong(qf, example, tmp_path):
    with pytest.raises(qf.Error, match=r"^model: "):
        qf.calibrate(b"not a model", iter(example.samples))
    with pytest.raises(TypeError, match="model: takes a path or bytes, not int"):
        qf.quantize(3)
    with pytest.raises(qf.UsageError, match="NUL"):
        qf.quantize(f"{example.model}\0x")
    with pytest.raises(qf.UsageError, match="no option output in Python"):
        qf.quantize(example.model, output=tmp_path / "out")
    with pytest.raises(FileNotFoundError, match="no/stats"):
        qf.Statistics(example.stats).save(tmp_path / "no/stats")


def test_warnings_have_the_commands_text_and_the_callers_line(qf, quantfold, example, tmp_path):
    printed = quantfold("quantize", example.model, "-o", tmp_path / "out", "--min-elements", 10**6).stderr
    with pytest.warns(qf.QuantfoldWarning) as caught:
        qf.quantize(example.model, min_elements=10**6)
    assert "".join(f"warning: {warning.message}\n" for warning in caught) == printed
    assert {warning.filename for warning in caught} == {__file__}


def test_exceptions_of_the_callers_code_pass_through(qf, example, tmp_path, monkeypatch):
    def samples():
        yield example.samples[0]
        raise LookupError

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(LookupError):
        qf.calibrate(example.model, samples)
    with pytest.raises(ZeroDivisionError):
        qf.calibrate(example.model, example.samples, progress=lambda *_: 1 / 0, threads=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["process", "terminal"])
def test_ctrl_c_stops_millions_of_runs(example, environment, kill):
    script = """
import os, signal, sys, numpy, quantfold
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    quantfold.calibrate(sys.argv[1], numpy.zeros((50000, 128), "f"), steps=50, threads=2,
                        progress=lambda step, done, total: os.write(1, b"working\\n"))
except KeyboardInterrupt:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        print("stopped, with no worker left")
"""
    command = [sys.executable, "-c", script, example.model]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True) as child:
        try:
            assert child.stdout.readline() == "working\n"
            kill(child.pid, signal.SIGINT)
            assert child.communicate(timeout=120)[0].endswith("stopped, with no worker left\n")
        finally:
            child.kill()


def test_the_gil_is_released(example, environment, tmp_path):
    """The library waits for a pipe that only another Python thread can fill."""
    script = """
import os, pathlib, sys, threading, quantfold
os.mkfifo("pipe")
model = pathlib.Path(sys.argv[1]).read_bytes()
threading.Thread(target=pathlib.Path("pipe").write_bytes, args=[model]).start()
assert quantfold.quantize("pipe") == quantfold.quantize(model)
"""
    subprocess.run(
        [sys.executable, "-c", script, example.model], cwd=tmp_path, env=environment, timeout=120, check=True
    )
