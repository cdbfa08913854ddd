"""Every form of samples gives the statistics of the same samples in a file."""

import signal
import subprocess
import sys

import numpy as np
import pandas
import pytest

from support import builder, language_model
from support.networks import passing_model


def reusing_one_array(samples):
    array = np.empty_like(samples[0])
    for array[:] in samples:
        yield array


FORMS = {
    "array": lambda samples: samples,
    "dict of arrays": lambda samples: {"signal": samples},
    "dict with names": lambda samples: {"signal": samples, "file": ["a.wav"] * len(samples)},
    "DataFrame": pandas.DataFrame,
    "a function that gives a DataFrame": lambda samples: lambda: pandas.DataFrame(samples).astype("Float32"),
    "array-like": lambda samples: type("Tensor", (), {"__array__": lambda *_, **__: samples})(),
    "representative_dataset": lambda samples: lambda: ([sample[None]] for sample in samples),
    "dicts and signatures": lambda samples: (
        [("serving_default", {"signal": samples[0]})]
        + [{"signal": sample.astype(np.float64), "file": "a.wav"} for sample in samples[1:]]
    ),
    "batches": lambda samples: ((batch,) for batch in np.split(samples, [1, 9])),
    "lists of numbers": lambda samples: samples.tolist(),
    "one array, refilled": reusing_one_array,
}


@pytest.mark.parametrize("form", FORMS)
def test_form(qf, example, form):
    assert bytes(qf.calibrate(example.model, FORMS[form](example.samples), threads=1)) == example.stats


def difference_model(size):
    """Its signature lists the inputs in another order than its subgraph."""
    model = builder.Model()
    g = model.main
    g.output(g.op("SUB", [g.input([1, size], name="file"), g.input([1, size], name="b")], g.tensor([1, size])))
    model.signature()
    tree = builder.read(model)
    tree.signatureDefs[0].inputs.reverse()
    return builder.pack(tree)


def test_a_list_follows_the_order_of_the_subgraph(qf):
    first, second = np.ones((3, 1, 4), np.float32), np.arange(12, dtype=np.float32).reshape(3, 1, 4)
    model = difference_model(4)
    named = qf.calibrate(model, {"file": first, "b": second}, threads=1)
    assert qf.calibrate(model, zip(first, second, strict=True), threads=1) == named


def test_a_bundle_takes_windows_of_tokens(qf):
    bundle = language_model.bundle(language_model.build()[0])
    windows = np.random.default_rng(1).integers(1, language_model.VOCABULARY, (3, 18))
    assert qf.calibrate(bundle, iter(windows.tolist()), threads=1) == qf.calibrate(bundle, windows, threads=1)


def test_errors_count_samples_across_scratch_files(qf, example):
    with pytest.raises(qf.Error, match=r"^data, sample 24: array 'signal' has shape 5, but [^(]*$"):
        qf.calibrate(example.model, [*example.samples, np.zeros(5)], threads=1)
    with pytest.raises(qf.Error, match=r"^data, item 1: has 2 arrays, but the model takes 'signal'"):
        qf.calibrate(example.model, [example.samples[:1], [example.samples[0], example.samples[1]]])
    with pytest.raises(qf.Error, match=r"^data: there are no samples"):
        qf.calibrate(example.model, iter([]))
    with pytest.raises(TypeError, match=r"^data, item 0: takes arrays of real numbers, not str"):
        qf.calibrate(example.model, ["cat.jpg"])


def test_memory_stays_flat(environment, tmp_path):
    script = """
import re, numpy as np, quantfold
for count in (20, 400):  # Of half a megabyte each.
    quantfold.calibrate("model", ([np.full((1, 65536), i, "f")] * 2 for i in range(count)), threads=1)
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    (tmp_path / "model").write_bytes(difference_model(65536))
    few, many = map(int, subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment).split())
    assert many - few < 20_000  # kB


def test_a_tables_columns_go_to_the_inputs_that_they_name(qf, tmp_path):
    model = passing_model(tmp_path / "m.tflite", {"age": ((1, 1), np.float32), "member": ((1,), np.int32)})
    table = pandas.DataFrame({"name": ["a", "b", "c"], "member": [True, False, True], "age": [31.5, 47, 8]})
    arrays = {"age": table[["age"]].to_numpy(), "member": [1, 0, 1]}
    assert qf.calibrate(model, table, threads=1) == qf.calibrate(model, arrays, threads=1)
    with pytest.raises(TypeError, match="the table holds 'a'"):
        qf.calibrate(model, table.drop(columns="age"))


def test_labels_in_a_table_are_its_rows(qf, tmp_path):
    model, labels = passing_model(tmp_path / "m.tflite", {"x": ((1, 3), np.float32)}), [2, 0, 1]
    report = qf.compare(model, model, np.eye(3)[labels], labels=pandas.DataFrame(np.eye(3)[labels]), threads=1).report
    assert report["outputs"][0]["accuracy"]["float"] == 1


TERMINATED = """
import os, signal, sys, numpy, quantfold

def samples():
    yield from numpy.zeros((5000, 128), "f")
    if not (child := os.fork()):
        os.kill(os.getpid(), signal.SIGTERM)
    os.waitpid(child, 0)
    print(sum(len(files) for _, _, files in os.walk(os.environ["TMPDIR"])), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)

quantfold.calibrate(sys.argv[1], samples())
"""


def test_sigterm_leaves_no_samples_behind_and_a_childs_leaves_them_alone(example, environment, tmp_path):
    command, variables = [sys.executable, "-c", TERMINATED, example.model], environment | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "1\n")
    assert list(tmp_path.iterdir()) == []


def test_a_warning_to_a_closed_stream_does_not_reach_the_model(qf, example, environment, tmp_path):
    program = """
import contextlib, os, sys, quantfold

def chatter(*_):
    with contextlib.suppress(OSError):
        os.write(2, b"a host's message" * 999)

os.close(0), os.close(2)
quantfold.quantize(sys.argv[1], scheme="int8", calibration=sys.argv[2], threads=1, progress=chatter).save(sys.argv[3])
"""
    subprocess.run(
        [sys.executable, "-c", program, example.model, example.data, tmp_path / "out"], env=environment, check=True
    )
    assert (tmp_path / "out").read_bytes() == qf.quantize(example.model, scheme="int8", stats=example.stats)
