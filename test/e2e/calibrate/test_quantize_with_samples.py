"""What `quantize` promises about its samples: their order does not matter, and it tries its result on them."""

import json

import numpy as np
import pytest

from support import builder, litert


def test_the_model_is_the_same_from_any_order_threads_or_shards(quantfold, root, tmp_path):
    model = next((root / "examples/waveforms").glob("*.tflite"))
    ((name, samples),) = np.load(root / "examples/waveforms/calibration.npz").items()
    straight, shuffled = tmp_path / "straight.npz", tmp_path / "shuffled.npz"
    np.savez(straight, **{name: samples[:7]})
    np.savez(shuffled, **{name: np.random.default_rng(0).permutation(samples[:7])})

    def quantized(*flags):
        quantfold("quantize", model, "-o", tmp_path / "out.tflite", "--scheme", "int8", *flags)
        return (tmp_path / "out.tflite").read_bytes()

    expected = quantized("--calibration", straight, "--threads", 1)
    assert quantized("--calibration", shuffled, "--threads", 3) == expected
    for i in range(2):
        quantfold("calibrate", model, shuffled, "-o", tmp_path / f"{i}.json", "--shard", f"{i}/2", "--threads", 1)
    quantfold("merge-stats", tmp_path / "1.json", tmp_path / "0.json", "-o", tmp_path / "stats.json")
    assert quantized("--stats", tmp_path / "stats.json") == expected


@pytest.mark.parametrize("io_type", ["float32", "uint8"])
def test_the_reported_sqnr_is_that_of_the_worst_output(quantfold, tmp_path, io_type):
    rng, g = np.random.default_rng(0), builder.Model().main
    x = g.input([1, 32], name="x")
    wide = g.op("FULLY_CONNECTED", [x, g.constant(rng.standard_normal((16, 32), np.float32)), None], g.tensor([1, 16]))
    g.output(wide, g.op("TANH", [wide], g.tensor([1, 16])))
    model, out, samples = (
        g.model.save(tmp_path / "model.tflite"),
        tmp_path / "out.tflite",
        rng.standard_normal((9, 1, 32), np.float32),
    )
    np.savez(tmp_path / "x.npz", x=samples)
    done = quantfold(
        "quantize",
        model,
        "-o",
        out,
        "--scheme",
        "int8",
        "--calibration",
        tmp_path / "x.npz",
        "--io-type",
        io_type,
        "--json",
    )

    runtime = litert.interpreter(out)
    ((scale, zero),), outputs = (
        [port["quantization"] for port in ports]
        for ports in (runtime.get_input_details(), runtime.get_output_details())
    )
    stored = np.clip(np.rint(samples / scale) + zero, 0, 255).astype(np.uint8) if scale else samples
    want, got = (
        np.array([litert.run(m, s) for s in data], np.float64) for m, data in ((model, samples), (out, stored))
    )
    worst = min(litert.sqnr(want[:, i], (got[:, i] - zero) * (scale or 1)) for i, (scale, zero) in enumerate(outputs))
    assert json.loads(done.stdout)["sqnr_db"] == pytest.approx(worst, abs=0.06)


def test_a_signature_with_few_samples_is_checked_too(quantfold, tmp_path):
    rng, model = np.random.default_rng(0), builder.Model()
    for name, g in (("common", model.main), ("rare", model.subgraph("rare"))):
        weights = g.constant(rng.standard_normal((4, 4), np.float32))
        g.output(
            g.op("FULLY_CONNECTED", [g.input([1, 4], name="x"), weights, None], g.tensor([1, 4], name=f"{name}_y"))
        )
        model.signature(name, g)
    np.savez(tmp_path / "x.npz", **{"common/x": rng.standard_normal((200, 4)), "rare/x": rng.standard_normal((3, 4))})
    files = [model.save(tmp_path / "model.tflite"), "-o", tmp_path / "out.tflite", "--calibration", tmp_path / "x.npz"]
    done = quantfold("quantize", *files, "--scheme", "int8", "--range", "rare_y=-1000:1000")
    assert "output 'rare_y' is broken, with an SQNR of only" in done.stderr
