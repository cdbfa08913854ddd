"""`calibrate` and `merge-stats`: true figures, the same bytes in any order, and clear refusals."""

import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import builder
from support.statistics_file import assert_describes, calibrate, read

WEIGHTS = np.random.default_rng(0).standard_normal((24, 40), np.float32)
X, Y = (0, 0), (0, 2)


def dense(graph, shape=(30, 40)):
    x = graph.input(shape, name="x")
    inputs = [x, graph.constant(WEIGHTS), None]
    y = graph.tensor([*shape[:-1], 24], name="y")
    graph.output(graph.op("FULLY_CONNECTED", inputs, y, fusedActivationFunction=builder.RELU, keepNumDims=True))
    return graph.model


def dense_output(x):
    return np.maximum(x.astype(np.float64) @ WEIGHTS.T, 0)


def uneven_samples(count, seed=1):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal((count, 30, 40)) * 10 ** rng.uniform(-6, 1, (count, 1, 1))).astype(np.float32)


@pytest.fixture
def model(tmp_path):
    return dense(builder.Model().main).save(tmp_path / "dense.tflite")


@pytest.fixture
def measure(quantfold, model, tmp_path):
    def run(name, samples, *flags):
        np.savez(tmp_path / "x.npz", x=samples)
        quantfold("calibrate", model, tmp_path / "x.npz", "-o", tmp_path / name, *flags)
        return tmp_path / name

    return run


def test_the_figures_are_those_of_all_samples(measure):
    samples = uneven_samples(9)
    tensors = read(measure("stats.json", samples))
    assert tensors.keys() == {X, Y}
    assert_describes(tensors[X], samples)
    assert_describes(tensors[Y], dense_output(samples))
    bins, counts = np.unique(samples.view(np.uint32) >> 18, return_counts=True)
    stored = {page * 32 + i: count for page, *row in tensors[X]["histogram"] for i, count in enumerate(row) if count}
    assert stored == dict(zip(bins, counts, strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_order_threads_and_shards_do_not_change_the_bytes(quantfold, measure, tmp_path, seed):
    rng, samples = np.random.default_rng(seed), uneven_samples(11, seed)
    samples[3, 0, :3] = np.nan, np.inf, -np.inf
    expected = measure("all.json", samples, "--threads", 1).read_bytes()
    assert measure("shuffled.json", rng.permutation(samples), "--threads", 3).read_bytes() == expected

    shuffled = rng.permutation(samples)
    if seed:
        parts = [measure(f"{i}.json", part, "--threads", 1) for i, part in enumerate(np.split(shuffled, [2, 7]))]
    else:
        parts = [measure(f"{s[0]}.json", shuffled, "--shard", s, "--threads", 1) for s in ("0/2", "1/4", "3/4")]
    merged = tmp_path / "merged.json"
    quantfold("merge-stats", *rng.permutation(parts), "-o", merged)
    assert merged.read_bytes() == expected
    quantfold("merge-stats", parts[2], parts[0], "-o", tmp_path / "two.json")
    quantfold("merge-stats", parts[1], tmp_path / "two.json", "-o", merged)
    assert merged.read_bytes() == expected


def test_overlapping_or_foreign_statistics_are_refused(quantfold, measure, tmp_path):
    samples, out = uneven_samples(4), tmp_path / "out.json"
    whole, other = measure("whole", samples, "--threads", 1), measure("other", uneven_samples(2, 5), "--threads", 1)
    half, quarter = (measure(name, samples, "--shard", s, "--threads", 1) for name, s in (("a", "0/2"), ("b", "2/4")))
    same_half = measure("c", samples[::-1], "--shard", "1/2", "--threads", 1)
    coverage = json.loads(half.read_text())["coverage"]
    assert (coverage["samples"], [shard["shard"] for shard in coverage["shards"]]) == (2, ["0/2"])
    for files in ([half, quarter], [half, half], [whole, half], [whole, other, whole], [half, same_half]):
        assert "overlap" in quantfold("merge-stats", *files, "-o", out, status=1).stderr

    foreign = tmp_path / "foreign.json"
    foreign.write_text(json.dumps(json.loads(other.read_text()) | {"model": "0" * 32}))
    assert (
        "foreign.json: these are statistics of another model"
        in quantfold("merge-stats", whole, foreign, "-o", out, status=1).stderr
    )
    assert not out.exists()


def test_a_damaged_file_is_refused_with_the_place(quantfold, measure, tmp_path):
    good, bad = measure("good.json", uneven_samples(1)).read_text(), tmp_path / "bad.json"
    changes = [
        (lambda s: s.update(version=2), "format version 2"),
        (lambda s: s.pop("format"), "not a statistics file"),
        (lambda s: s["tensors"][1].update(min=1e30), "tensors[1]: 'min' and 'max'"),
        (lambda s: s["tensors"][0].update(finite=3), "tensors[0]: 'histogram'"),
        (lambda s: s["tensors"][0]["channels"]["sum"]["digits"].pop(), "tensors[0]: 'sum'"),
        (lambda s: s["tensors"].append(s["tensors"][0]), "tensors[2]: it repeats"),
    ]
    for change, message in changes:
        stats = json.loads(good)
        change(stats)
        bad.write_text(json.dumps(stats))
        assert message in quantfold("merge-stats", bad, "-o", tmp_path / "out", status=1).stderr


def test_a_shard_may_be_empty_but_not_malformed(quantfold, measure, model):
    assert read(measure("empty.json", uneven_samples(2), "--shard", "2/3")) == {}
    for shard in ("2/2", "0/0", "-1/2", "1", "0/2x"):
        assert (
            "I/N"
            in quantfold("calibrate", model, "x.npz", "-o", model.parent / "s", f"--shard={shard}", status=2).stderr
        )


def test_values_that_are_not_finite_are_counted_and_their_sample_is_named(quantfold, model, tmp_path):
    samples = uneven_samples(6)
    samples[4, 0, :4] = np.nan, np.inf, -np.inf, -np.inf
    np.savez(tmp_path / "x.npz", x=samples)
    done = quantfold("calibrate", model, tmp_path / "x.npz", "-o", tmp_path / "stats.json")
    assert "sample 4: tensor 'x' has NaN or infinite values" in done.stderr
    entry = read(tmp_path / "stats.json")[X]
    assert (entry["nan"], entry["positive_infinity"], entry["negative_infinity"]) == (1, 1, 2)
    assert np.float32(entry["max"]) == samples[np.isfinite(samples)].max()


def test_each_signature_has_its_own_samples(quantfold, tmp_path):
    model = dense(builder.Model().main)
    second = model.subgraph("second")
    dense(second)
    model.signature("a")
    model.signature("b", second)
    samples = {"a/x": uneven_samples(3), "b/x": uneven_samples(5, 2)}
    tensors = calibrate(quantfold, tmp_path, model, samples)
    assert_describes(tensors[0, 2], dense_output(samples["a/x"]))
    assert_describes(tensors[1, 2], dense_output(samples["b/x"]))


def test_shapes_may_change_from_sample_to_sample(quantfold, tmp_path):
    model = dense(builder.Model().main, (1, -1, 40)).save(tmp_path / "model.tflite")
    (tmp_path / "data").mkdir()
    samples = [uneven_samples(1, rows)[:, :rows] for rows in (30, 1, 17)]
    for i, sample in enumerate(samples):
        np.savez(tmp_path / "data" / f"{i}.npz", x=sample[None])
    quantfold("calibrate", model, tmp_path / "data", "-o", tmp_path / "stats.json", "--threads", 1)
    assert_describes(read(tmp_path / "stats.json")[Y], dense_output(np.concatenate(samples, 1)))


def test_integer_and_boolean_inputs(quantfold, tmp_path):
    g = builder.Model().main
    ids, keep = g.input([3], np.int32, name="ids"), g.input([3, 1], bool, name="keep")
    rows = g.op("GATHER", [g.constant(WEIGHTS), ids], g.tensor([3, 40]))
    kept = g.op("SELECT_V2", [keep, rows, g.constant(np.float32(0))], g.tensor([3, 40]))
    g.output(kept)
    rng = np.random.default_rng(0)
    samples = {"ids": rng.integers(0, 24, (5, 3)), "keep": rng.random((5, 3, 1)) < 0.5}
    tensors = calibrate(quantfold, tmp_path, g.model, samples)
    assert tensors.keys() == {(0, rows), (0, kept)}
    assert_describes(tensors[0, kept], WEIGHTS[samples["ids"]] * samples["keep"])


def test_a_model_that_only_returns_its_input(quantfold, tmp_path):
    g = builder.Model().main
    g.output(g.input([30, 40], name="x"))
    assert_describes(calibrate(quantfold, tmp_path, g.model, {"x": uneven_samples(2)})[X], uneven_samples(2))


@pytest.mark.parametrize(("size", "has_channels"), [(1 << 17, True), ((1 << 17) + 1, False)])
def test_a_very_long_last_axis_has_no_figures_by_channel(quantfold, tmp_path, size, has_channels):
    graph = builder.Model().main
    graph.output(graph.op("ABS", [graph.input([1, size], name="x")], graph.tensor([1, size], name="y")))
    np.save(tmp_path / "x.npy", np.full((1, 1, size), -2, np.float32))
    quantfold("calibrate", graph.model.save(tmp_path / "m.tflite"), tmp_path / "x.npy", "-o", tmp_path / "stats")
    tensors = json.loads((tmp_path / "stats").read_text())["tensors"]
    assert [(tensor["max"], bool(tensor["channels"])) for tensor in tensors] == [(-2, has_channels), (2, has_channels)]


def test_a_signature_whose_names_are_not_utf8_runs(quantfold, tmp_path):
    model = dense(builder.Model().main)
    model.signature(b"key\xff", inputs={b"x\xff": model.main.table.inputs[0]})
    path = model.save(tmp_path / "m.tflite")
    np.save(tmp_path / "x.npy", uneven_samples(2))
    quantfold("quantize", path, "-o", tmp_path / "q", "--scheme", "int8", "--calibration", tmp_path / "x.npy")
    assert "Verdict" in quantfold("compare", path, tmp_path / "q", tmp_path / "x.npy").stdout


def test_a_file_of_samples_in_a_folder_is_not_overwritten(quantfold, model, tmp_path):
    (tmp_path / "data/inner").mkdir(parents=True)
    np.save(samples := tmp_path / "data/inner/x.npy", uneven_samples(2))
    before = samples.read_bytes()
    assert "is also an input" in quantfold("calibrate", model, tmp_path / "data", "-o", samples, status=1).stderr
    assert samples.read_bytes() == before
    for _ in range(2):
        quantfold("calibrate", model, tmp_path / "data", "-o", tmp_path / "data/stats.json", "--threads", 1)


def refusal(quantfold, folder, model, samples, *flags):
    np.savez(folder / "x.npz", x=samples)
    model.save(folder / "model.tflite")
    done = quantfold(
        "calibrate", folder / "model.tflite", folder / "x.npz", "-o", folder / "stats.json", *flags, status=1
    )
    assert not (folder / "stats.json").exists()
    assert done.stderr.count("\n") == 1
    return done.stderr


@pytest.mark.parametrize("code", ["FlexErf", "Home.Made"])
def test_an_op_without_a_kernel_is_named(quantfold, tmp_path, code):
    g = builder.Model().main
    g.output(g.custom_op(code, [g.input([30, 40], name="x")], g.tensor([30, 40])))
    message = refusal(quantfold, tmp_path, g.model, uneven_samples(2))
    assert f"no kernel for the op '{code}'" in message
    assert "dynamic-int8" in message


def test_a_crash_of_litert_is_an_error(quantfold, tmp_path):
    g = builder.Model().main
    x = g.input([30, 40], name="x")
    narrow = g.op("QUANTIZE", [x], g.tensor([30, 40], np.int8, quant=(1.0, 0)))
    g.output(
        g.op("ADD", [narrow, narrow], g.tensor([30, 40], np.int8, quant=(1e-9, 0)))
    )  # The kernel aborts on this ratio.
    assert "LiteRT crashed" in refusal(quantfold, tmp_path, g.model, uneven_samples(2))


def test_a_python_without_litert_is_told_what_to_install(quantfold, build, tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec "{build}/venv/bin/python" -I -S "$@"\n')
    bare.chmod(0o755)
    for python in (bare, tmp_path / "absent"):
        message = refusal(quantfold, tmp_path, dense(builder.Model().main), uneven_samples(1), "--python", python)
        assert "pip install ai-edge-litert" in message


def test_nothing_is_imported_from_the_current_folder(quantfold, model, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit(1)")
    np.savez(tmp_path / "x.npz", x=uneven_samples(1))
    quantfold("calibrate", model, "x.npz", "-o", "stats.json", cwd=tmp_path)
    assert_describes(read(tmp_path / "stats.json")[X], uneven_samples(1))


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(quantfold, model, tmp_path):
    np.savez_compressed(tmp_path / "x.npz", x=np.zeros((20000, 30, 40), np.int8))
    before = set(tmp_path.iterdir())
    terminal, its_end = pty.openpty()
    command = [quantfold, "calibrate", model, tmp_path / "x.npz", "-o", tmp_path / "stats.json", "--threads", "1"]
    # A shell's background jobs ignore Ctrl-C, and hand that down.
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=its_end, env=os.environ | {"TERM": "xterm"}, preexec_fn=listen) as process:
        os.close(its_end)
        shown = b""
        while b"calibrating" not in shown:
            shown += os.read(terminal, 1000)
        workers = [p.parent.name for p in Path("/proc").glob("[0-9]*/stat") if parent_of(p) == process.pid]
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    assert process.returncode in {-signal.SIGINT, 130}
    assert set(tmp_path.iterdir()) == before
    (worker,) = workers
    for _ in range(300):
        if has_ended(worker):
            return
        time.sleep(0.1)
    pytest.fail("the worker outlived the command")


def parent_of(stat):
    try:
        return int(stat.read_text().rpartition(") ")[2].split()[1])
    except OSError:
        return None
