"""The package gives what the command gives."""

import html
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"scheme": "float16", "min_elements": np.int64(0)}, "--scheme float16 --min-elements 0"),
        ({"per_tensor": True, "skip": ["conv1", "conv3"], "threads": None}, "--per-tensor --skip conv1 --skip conv3"),
        ({"scheme": "weight-int4", "skip_op": "FULLY_CONNECTED"}, "--scheme weight-int4 --skip-op FULLY_CONNECTED"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_quantize(qf, quantfold, example, tmp_path, options, flags):
    (tmp_path / "model").write_bytes(example.model.read_bytes())
    command = ["quantize", "model", "-o", "output", *flags.split()]
    result = qf.quantize(example.model.read_bytes(), **options)
    assert result.summary == quantfold(*command, cwd=tmp_path).stdout
    assert result.report == json.loads(quantfold(*command, "--json", cwd=tmp_path).stdout)
    assert result == (tmp_path / "output").read_bytes() == qf.quantize(example.model, **options)
    assert pickle.loads(pickle.dumps(result)).report == result.report
    Interpreter(model_content=result).allocate_tensors()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scheme", ["int8", "dynamic-int4"])
def test_quantize_from_a_generator_that_runs_once(qf, quantfold, example, tmp_path, scheme):
    quantfold("quantize", example.model, "-o", tmp_path / "out", "--scheme", scheme, "--calibration", example.data)
    samples = ([sample[None]] for sample in example.samples)
    assert qf.quantize(example.model, scheme=scheme, calibration=samples) == (tmp_path / "out").read_bytes()


@pytest.mark.filterwarnings("ignore")
def test_statistics_merge_pickle_and_save(qf, quantfold, example, tmp_path):
    first, second = (qf.calibrate(example.model, iter(example.samples), shard=f"{i}/2", threads=1) for i in range(2))
    merged = pickle.loads(pickle.dumps(second)).merge(first)
    assert bytes(merged) == example.stats
    merged.save(tmp_path / "stats")
    assert qf.Statistics.load(tmp_path / "stats") == merged
    with pytest.raises(qf.Error, match=r"^statistics 0 and statistics 1: "):
        first.merge(first)

    quantfold("quantize", example.model, "-o", tmp_path / "out", "--scheme", "int8", "--stats", tmp_path / "stats")
    assert qf.quantize(example.model, scheme="int8", stats=merged) == (tmp_path / "out").read_bytes()


@pytest.mark.filterwarnings("ignore")
def test_compare(qf, quantfold, example, tmp_path):
    quantized, labels = qf.quantize(example.model), np.arange(len(example.samples)) % 4
    quantized.save(tmp_path / "quantized")
    (tmp_path / "data").write_bytes(example.data.read_bytes())
    np.save(tmp_path / "labels.npy", labels)
    flags = ["--labels", "labels.npy", "--json", "--threads", 1]
    expected = json.loads(quantfold("compare", example.model, "quantized", "data", *flags, cwd=tmp_path).stdout)
    comparison = qf.compare(example.model, quantized, example.samples, labels=iter(labels), threads=1)
    for side in ["float", "quantized"]:
        expected[side]["latency_ms"] = comparison.report[side]["latency_ms"]
    assert comparison.report == expected
    assert "logits" in repr(comparison)
    (framed,) = re.fullmatch(r'<iframe [^>]*srcdoc="([^"<>]*)"[^>]*></iframe>', comparison._repr_html_()).groups()
    assert html.unescape(framed) == comparison.html
    assert "logits" in comparison.html
    assert "quantfold-" not in comparison.html


@pytest.mark.filterwarnings("ignore")
def test_tune(qf, quantfold, example, tmp_path):
    flags = ["--scheme", "dynamic-int8", "--min-sqnr", 55, "--save-recipe", tmp_path / "recipe", "--threads", 1]
    quantfold("tune", example.model, "-o", tmp_path / "out", "--calibration", example.data, *flags)
    tuned = qf.tune(example.model, calibration=iter(example.samples), scheme="dynamic-int8", min_sqnr=55, threads=1)
    assert tuned == (tmp_path / "out").read_bytes() != qf.quantize(example.model)
    assert tuned.recipe == json.loads((tmp_path / "recipe").read_text())
    assert qf.quantize(example.model, recipe=tuned.recipe, calibration=example.samples) == tuned


def test_dask_example(root, example, environment, tmp_path):
    files = [tmp_path / f"{number}.npz" for number in range(3)]
    for file, part in zip(files, np.split(example.samples, [5, 13]), strict=True):
        np.savez(file, signal=part)
    command = [sys.executable, root / "examples/dask/calibrate.py", example.model, tmp_path / "stats", *files]
    subprocess.run(command, env=environment, check=True)
    assert (tmp_path / "stats").read_bytes() == example.stats


def test_job_array_lines_of_the_docs(root, quantfold, example, tmp_path):
    """A function stands in for sbatch: it runs the wrapped line once for each task."""
    lines = re.search(r"```sh\n(sbatch .*?)```", (root / "docs/samples.md").read_text(), re.DOTALL)[1]
    sbatch = 'sbatch() { for i in $(seq 0 "${2#--array=0-}"); do SLURM_ARRAY_TASK_ID=$i sh -c "$4"; done; }\n'
    (tmp_path / "model.tflite").symlink_to(example.model)
    (tmp_path / "samples").symlink_to(example.data)
    environment = {"PATH": f"{quantfold.path.parent}:/usr/bin:/bin"}
    subprocess.run(["bash", "-ec", sbatch + lines], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "all.stats").read_bytes() == example.stats


def test_a_repeated_flag_takes_any_iterable(qf, example):
    names = ["conv2", "conv3"]
    expected = qf.quantize(example.model, scheme="float16", skip=names)
    assert expected != qf.quantize(example.model, scheme="float16")
    for skip in (set(names), iter(names), np.array(names)):
        assert qf.quantize(example.model, scheme="float16", skip=skip) == expected
    with pytest.raises(TypeError, match="skip: takes a pattern's text"):
        qf.quantize(example.model, skip=[re.compile("conv2")])
