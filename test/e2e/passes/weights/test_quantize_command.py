"""`quantfold quantize` as a user meets it: flags, the summary, and files that are wrong or cannot be written."""

import json
import os
import resource
import shutil

import numpy as np
import pytest

from support import builder, language_model
from support.weight_models import Graph


@pytest.fixture
def model(root, tmp_path):
    return shutil.copy(root / "examples/waveforms/model.tflite", tmp_path / "model.tflite")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.tflite"


def int8_names(path):
    return {t.name.decode() for t in builder.read(path).subgraphs[0].tensors if builder.type_name(t) == "INT8"}


def test_the_summary_says_what_stayed_float_and_why(quantfold, model, out):
    done = quantfold("quantize", model, "-o", out)
    assert int8_names(out) == {"conv2/filter", "conv3/filter", "head/weights"}
    assert f"168 kB -> {out.stat().st_size / 1000:.1f} kB" in done.stdout
    assert "3 quantized (int8 per channel), 9 float" in done.stdout
    assert "5 under the threshold of 1024 elements" in done.stdout
    assert "4 part of an op that cannot mix float and quantized weights" in done.stdout
    (warning,) = done.stderr.splitlines()
    assert "'lstm'" in warning and "operand 5 has 576 elements, fewer than the threshold of 1024" in warning


def test_json_has_every_decision(quantfold, model, out):
    summary = json.loads(quantfold("quantize", model, "-o", out, "--json", "--min-elements", 576).stdout)
    assert (summary["input_bytes"], summary["output_bytes"]) == (model.stat().st_size, out.stat().st_size)
    quantized = {d["tensor"] for d in summary["decisions"] if d["kind"] == "weight_quantized"}
    assert quantized == int8_names(out)
    assert summary["weights_quantized"] == len(quantized) == 11


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        (["--skip", "conv2/f"], {"conv3/filter", "head/weights"}),
        (["--skip", "^logits$", "--skip=conv3"], {"conv2/filter"}),
        (["--skip-op", "CONV_2D"], {"head/weights"}),
        (["--skip-op", "tfl.fully_connected"], {"conv2/filter", "conv3/filter"}),
    ],
)
def test_skipping(quantfold, model, out, flags, left):
    assert "skipped by a flag" in quantfold("quantize", model, "-o", out, *flags).stdout
    assert int8_names(out) == left


def test_a_skip_that_matches_nothing_warns(quantfold, model, out):
    assert (
        "--skip-op 'CONV2D': matches nothing" in quantfold("quantize", model, "-o", out, "--skip-op", "CONV2D").stderr
    )


def test_a_skip_in_a_bundle_warns_only_if_no_model_matches(quantfold, model, tmp_path):
    source = tmp_path / "chat.litertlm"
    source.write_bytes(
        language_model.bundle(language_model.build()[0], (language_model.MODEL_SECTION, model.read_bytes()))
    )
    done = quantfold("quantize", source, "-o", tmp_path / "out.litertlm", "--skip", "conv2/f", "--skip", "absent")
    (warning,) = (line for line in done.stderr.splitlines() if "matches nothing" in line)
    assert "--skip 'absent'" in warning


def test_a_quantized_model_is_written_as_it_is(quantfold, model, out, tmp_path):
    for scheme in ["dynamic-int8", "weight-int8", "float16"]:
        quantfold("quantize", model, "-o", out, "--scheme", scheme, "--min-elements", 0)
        again = "float16" if scheme == "float16" else "dynamic-int8"  # float16 weights can still become int8.
        done = quantfold("quantize", out, "-o", tmp_path / "again.tflite", "--scheme", again, "--min-elements", 0)
        assert "nothing to quantize" in done.stderr and "12 weights are quantized already" in done.stderr
        assert (tmp_path / "again.tflite").read_bytes() == out.read_bytes()


@pytest.mark.parametrize("scheme", ["dynamic-int8", "float16", "dynamic-int4"])
def test_bytes_do_not_depend_on_threads(quantfold, tmp_path, out, scheme):
    m = Graph()
    model = m.finish("FULLY_CONNECTED", [m.g.input([1, 992]), m.weights(1201, 992), None], [1, 1201])
    path, results = model.save(tmp_path / "wide.tflite"), set()
    for threads in [1, 2, 7]:
        quantfold("quantize", path, "-o", out, "--scheme", scheme, "--threads", threads)
        results.add(out.read_bytes())
    assert len(results) == 1


@pytest.mark.parametrize("float16", ["false", "true"])
@pytest.mark.parametrize("fold", ["false", "true"])
def test_the_passes_give_the_commands_file(quantfold, quantfold_opt, model, out, tmp_path, float16, fold):
    before, after, exported = tmp_path / "a.mlir", tmp_path / "b.mlir", tmp_path / "b.tflite"
    scheme = "float16" if float16 == "true" else "dynamic-int8"
    quantfold("quantize", model, "-o", out, "--scheme", scheme, "--without", "balance")
    quantfold("import", model, "-o", before)
    quantfold_opt(
        before,
        f"-tfl-prepare-quantize-dynamic-range=policy=runtime enable-float16-quantization={float16}",
        f"-tfl-quantize=policy=runtime enable-dynamic-range-quantization fold-weights={fold}",
        "-tfl-post-quantize=policy=runtime",
        "-o",
        after,
    )
    quantfold("export", after, "-o", exported)
    assert exported.read_bytes() == out.read_bytes()


def test_a_breach_in_the_input_is_only_a_warning(quantfold, tmp_path, out):
    m = Graph()
    wrong = m.g.constant(np.ones((32, 32), np.int8), quant=(np.linspace(1, 2, 32), 0, 1), name="wrong axis")
    x = m.g.op("FULLY_CONNECTED", [m.g.input([1, 32]), wrong, None], m.g.tensor([1, 32]))
    model = m.finish("FULLY_CONNECTED", [x, m.weights(32, 32, name="plain"), None], [1, 32])
    done = quantfold("quantize", model.save(tmp_path / "in.tflite"), "-o", out)
    assert "the input breaks a rule of the runtime: tfl.fully_connected 'wrong axis'" in done.stderr
    assert int8_names(out) == {"wrong axis", "plain"}


def test_names_cannot_drive_the_terminal_or_break_json(quantfold, tmp_path, out):
    m = Graph()
    weights = m.weights(4, 4, name=b"\x1b[2J\xff\xc2\x9b\n\xc3\xa9")
    path = m.finish("FULLY_CONNECTED", [m.g.input([1, 4]), weights, None], [1, 4]).save(tmp_path / "in.tflite")
    assert r"'\x1b[2J\xff\xc2\x9b\x0aé'" in quantfold("quantize", path, "-o", out).stdout
    text = quantfold("quantize", path, "-o", out, "--json").stdout
    assert text.isascii() and "\x1b" not in text
    assert json.loads(text)["decisions"][0]["tensor"] == "\x1b[2J\\xff\x9b\né"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--scheme", "int7"], "takes dynamic-int8, weight-int8"),
        (["--scheme", "int8"], "need samples"),
        (["--min-elements", "-1"], "at least 0"),
        (["--min-elements", "1k"], "not '1k'"),
        (["--threads", "0"], "from 1 to"),
        (["--skip", "("], "not a regular expression"),
        (["--block-size", "48", "--scheme", "dynamic-int4"], "takes 32, 64"),
        (["--io-type", "int8"], "are for the schemes int8 and int16x8"),
        (["--fast"], "has no option --fast"),
        (["--skip"], "needs a value"),
        (["another.tflite"], "no further argument"),
    ],
)
def test_wrong_usage(quantfold, model, out, flags, message):
    done = quantfold("quantize", model, "-o", out, *flags, status=2)
    assert message in done.stderr and not done.stdout and not out.exists()


def test_a_missing_input_or_folder(quantfold, model, out, tmp_path):
    assert (
        "absent.tflite: cannot open: No such file"
        in quantfold("quantize", tmp_path / "absent.tflite", "-o", out, status=1).stderr
    )
    assert "is a folder" in quantfold("quantize", tmp_path, "-o", out, status=1).stderr
    assert "is a folder" in quantfold("quantize", model, "-o", tmp_path, status=1).stderr
    assert (
        "out: cannot write: No such file"
        in quantfold("quantize", model, "-o", tmp_path / "no" / "out", status=1).stderr
    )
    assert os.listdir(tmp_path) == ["model.tflite"]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(quantfold, model, out, link):
    before = model.read_bytes()
    if link:
        link(model, out)
    assert "is also an input" in quantfold("quantize", model, "-o", out if link else model, status=1).stderr
    assert model.read_bytes() == before


def test_a_failed_write_leaves_the_earlier_file_whole(quantfold, model, out, tmp_path):
    out.write_bytes(b"earlier")
    done = quantfold(
        "quantize",
        model,
        "-o",
        out,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert done.stderr == f"error: {out}: cannot write: File too large\n"
    assert out.read_bytes() == b"earlier"
    assert sorted(os.listdir(tmp_path)) == ["model.tflite", "out.tflite"]


def test_a_full_device(quantfold, model):
    assert "/dev/full: cannot write: No space left" in quantfold("quantize", model, "-o", "/dev/full", status=1).stderr


def test_an_output_link_is_followed_and_keeps_its_mode(quantfold, model, out, tmp_path):
    target = tmp_path / "target"
    target.touch(0o640)
    out.symlink_to(target)
    quantfold("quantize", model, "-o", out)
    assert out.is_symlink() and int8_names(target) and target.stat().st_mode & 0o777 == 0o640


def test_statistics_of_no_samples_are_refused(quantfold, root, model, out, tmp_path):
    stats = tmp_path / "empty.json"
    quantfold("calibrate", model, root / "examples/waveforms/calibration.npz", "-o", stats, "--shard", "99/100")
    done = quantfold("quantize", model, "-o", out, "--scheme", "int8", "--stats", stats, status=1)
    assert "empty.json: covers no samples" in done.stderr and not out.exists()
