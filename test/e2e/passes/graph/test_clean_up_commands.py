"""The clean-ups as `quantize` and the other commands run them."""

import json

import numpy as np
import pytest

from support import builder, litert
from support.builder import RELU
from support.untidy_models import Net


class Job:
    """A saved model with samples. A call quantizes it, and leaves what it wrote and said in the fields."""

    def __init__(self, quantfold, folder, net, *outputs):
        self.quantfold, self.folder = quantfold, folder
        self.source, self.out = net.save(folder / "model.tflite", *outputs), folder / "out.tflite"
        self.samples, self.stats = folder / "samples.npy", folder / "stats.json"
        self.sample = net.samples(self.samples)

    def __call__(self, scheme, *flags, status=0):
        if scheme in ("int8", "int16x8"):
            if not self.stats.exists():
                self.quantfold("calibrate", self.source, self.samples, "-o", self.stats)
            flags = [*flags, "--stats", self.stats]
        self.said = self.quantfold("quantize", self.source, "-o", self.out, "--scheme", scheme, *flags, status=status)
        if not status:
            self.table = builder.read(self.out)
            self.ops = builder.op_names(self.table)
        return self

    @property
    def ratio(self):
        return self.out.stat().st_size / self.source.stat().st_size

    @property
    def sqnr(self):
        """The worst over the outputs and the kernel sets."""
        expected = litert.run(self.source, self.sample, "optimized")
        return min(
            litert.sqnr(*pair)
            for kernels in ("optimized", "xnnpack")
            for pair in zip(expected, litert.run(self.out, self.sample, kernels), strict=True)
        )

    def type_of(self, name):
        return builder.type_name(builder.tensor_named(self.table, name))


@pytest.fixture
def job(quantfold, tmp_path):
    return lambda net, *outputs: Job(quantfold, tmp_path, net, *outputs)


@pytest.fixture(scope="module")
def published(quantfold, tmp_path_factory):
    """As MediaPipe writes models: float16 constants, and ReLUs of their own."""
    net = Net(store="float16")
    x = net.op("RELU", [net.conv(net.g.input([1, 8, 8, 16]), 64, name="first")], name="first_relu")
    x = net.op("RELU", [net.conv(net.conv(x, 0, name="depthwise"), 128, name="second")], name="second_relu")
    return Job(quantfold, tmp_path_factory.mktemp("published"), net, net.conv(x, 16, (1, 1), name="last"))


@pytest.mark.parametrize(
    ("scheme", "ratio", "sqnr"), [("dynamic-int8", 0.6, 33), ("weight-int4", 0.35, 10), ("int8", 0.6, 27)]
)
def test_float16_weights_are_quantized(published, scheme, ratio, sqnr):
    published(scheme)
    assert published.ratio < ratio
    assert published.sqnr > sqnr
    assert "RELU" not in published.ops
    assert "activations fused 2" in published.said.stdout


def test_float16_weights_stay_as_they_are_under_float16(published):
    assert published("float16").out.read_bytes() == published.source.read_bytes()
    assert "cleaned" not in published.said.stdout


@pytest.mark.parametrize("method", ["clean-up", "all"])
def test_without(published, method):
    assert published("dynamic-int8", "--without", method).out.read_bytes() == published.source.read_bytes()
    assert published("int8", "--without", method).ops.count("RELU") == 2


@pytest.mark.parametrize("name", ["^second$", "second/kernel"])
def test_skipped_weights_stay_float16(published, name):
    published("dynamic-int8", "--skip", name)
    assert (published.type_of("second/kernel"), published.type_of("first/kernel")) == ("FLOAT16", "INT8")
    assert published.sqnr > 33


def test_a_rule_on_a_relu_prevents_its_fusion(published):
    assert published("int8", "--skip", "first_relu").ops.count("RELU") == 1
    assert published.type_of("first_relu") == "FLOAT32"


@pytest.mark.parametrize(("name", "relus"), [("first", 1), ("first_relu", 0)])
def test_a_range_takes_effect(published, name, relus):
    assert published("int8", "--range", f"{name}=0:25.5").ops.count("RELU") == relus
    assert builder.tensor_named(published.table, name).quantization.scale == pytest.approx([0.1])


def test_compare_shows_every_layer(published, quantfold):
    published("int8")
    done = quantfold("compare", published.source, published.out, published.samples, "--json")
    layers = {layer["name"].removesuffix("/scaled"): layer for layer in json.loads(done.stdout)["layers"]}
    for name in ["first_relu", "depthwise", "second_relu", "last"]:
        assert layers[name]["total_sqnr_db"] > 25, name


def test_tune_chooses_for_float16_weights(published, quantfold):
    flags = ["--calibration", published.samples, "--scheme", "weight-int4", "--min-sqnr", "22"]
    quantfold("tune", published.source, "-o", published.out, *flags)
    assert published.sqnr > 20
    assert published.ratio < 0.62


def test_float16_weights_that_a_few_large_ones_dominate_stay(job):
    net = Net(store="float16")
    weights = net.random(32, 128, scale=0.01)
    weights[:, 0] = 4
    x = net.op("PAD", [net.dense(net.g.input([1, 64]), 127), [[0, 0], [1, 0]]], [1, 128])  # They meet a dead channel.
    done = job(net, net.dense(x, 32, net.half(weights, "head")))("dynamic-int8")
    assert done.type_of("head") == "FLOAT16"
    assert done.sqnr > 38
    assert "dominated by a few large values" in done.said.stdout


def pruned(store):
    net = Net(store=store)
    x = net.conv(net.g.input([1, 4, 4, 128]), 256, (1, 1), name="first", fusedActivationFunction=RELU)
    return net, net.conv(x, 128, (1, 1), name="second")


@pytest.mark.parametrize(("store", "ratio"), [("sparse", 0.55), ("sparse16", 0.85)])
def test_pruned_weights_stay_sparse_as_int8(job, store, ratio):
    done = job(*pruned(store))("dynamic-int8")
    assert done.ratio < ratio
    assert done.sqnr > 38
    assert done.type_of("first/kernel") == "INT8"
    assert done("dynamic-int8", "--skip", "first/kernel").type_of("first/kernel") != "INT8"
    assert done.ratio < 1


def test_a_larger_file_is_announced_and_strict_sees_densify(job):
    done = job(*pruned("sparse16"))("int8", "--strict")
    assert set(done.ops) == {"QUANTIZE", "CONV_2D", "DEQUANTIZE"}
    assert len(done.table.operatorCodes) == 3
    assert done.sqnr > 28
    assert done.ratio > 1
    assert "larger than the input" in done.said.stderr
    assert "densify" in done("int8", "--strict", "--without", "clean-up", status=1).said.stderr.lower()
    assert "DENSIFY" in done("int8", "--strict", "--skip", "^first$").ops


def test_strict_sees_other_float_types(job):
    net = Net()
    x = net.g.input([1, 16])
    index = net.op("ARG_MAX", [net.dense(x, 8), [1]], [1], dtype=np.int32, outputType=builder.tensor_type(np.int32))
    done = job(net, net.op("CAST", [net.op("CAST", [index], dtype=np.float64)], dtype=np.int32))
    assert "cast" in done("int8", "--strict", status=1).said.stderr.lower()
    done("int8", "--strict", "--skip-op", "CAST")


def test_a_layer_that_reads_sparse_weights_itself(job):
    net = Net()
    x = net.dense(net.g.input([1, 64]), 64, version=8)
    x = net.dense(x, 64, net.sparse(net.pruned(net.random(64, 64, scale=0.3), 4), 4, "pruned"), version=8)
    done = job(net, net.dense(x, 32, version=8))
    assert done("int8").sqnr > 27
    assert all(code.version != 8 for code in done.table.operatorCodes)
    for flags in [("--without", "clean-up"), ("--skip", "pruned")]:
        assert done("dynamic-int8", *flags).sqnr > 33
        assert [done.table.operatorCodes[op.opcodeIndex].version == 8 for op in done.table.subgraphs[0].operators] == [
            0,
            1,
            0,
        ]


@pytest.mark.parametrize("negatives", [0, 3])
def test_a_norm_after_a_relu(job, negatives):
    net = Net()
    sizes = np.geomspace(0.01, 1, 16, dtype=np.float32)
    weights, signs = net.random(16, 3, 3, 8, scale=0.1) * sizes[:, None, None, None], np.ones(16, np.float32)
    signs[:negatives] = -1
    window = {"strideH": 1, "strideW": 1, "fusedActivationFunction": RELU}
    x = net.op("CONV_2D", [net.g.input([1, 8, 8, 8]), weights, 0 * sizes], [1, 8, 8, 16], **window)
    done = job(net, net.conv(net.op("ADD", [net.op("MUL", [x, signs / sizes]), net.random(16, scale=0.3)]), 8))
    assert done("int8", "--without", "smooth").sqnr > 28
    assert done.ops.count("MUL") == bool(negatives)
    assert done("int8", "--strict", "--without", "all").sqnr < 20


def test_a_shift_that_centres_raw_readings_stays(job):
    net = Net()
    x = net.op("SUB", [net.g.input([1, 64]), np.linspace(20, 90, 64, dtype=np.float32)])
    assert "SUB" in job(net, net.dense(x, 64))("dynamic-int8").ops


def test_statistics_carry_over_to_new_tensors(job):
    net = Net()
    x = net.dilated(net.g.input([1, 32, 8]), lambda x: net.conv_1d(x, 16, 3), [4], [[8, 0]], [[0, 0]])
    x = net.op("TANH", [net.op("RELU", [net.op("ADD", [x, net.random(16)])])])
    done = job(net, net.op("POW", [x, np.float32(3)]))("int8", "--strict")
    assert set(done.ops) == {"QUANTIZE", "RESHAPE", "PAD", "CONV_2D", "TANH", "MUL", "DEQUANTIZE"}
    assert done.sqnr > 28


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_fake_quant_ranges_are_taken_as_given(job, scheme):
    net = Net()
    x = net.op("FAKE_QUANT", [net.g.input([1, 32])], min=-2.0, max=2.0, numBits=8)
    x = net.op("FAKE_QUANT", [net.dense(x, 64, name="clipped")], min=-0.5, max=2.05, numBits=8)
    done = job(net, net.dense(x, 32))(scheme, "--strict")
    assert "FAKE_QUANT" not in done.ops
    assert done.sqnr > 30  # Without the clipping, it is about 5 dB.
    if scheme == "int8":
        assert done.ops == ["QUANTIZE", "FULLY_CONNECTED", "FULLY_CONNECTED", "DEQUANTIZE"]
        assert builder.tensor_named(done.table, "clipped").quantization.scale == pytest.approx([0.01])
        assert done(scheme, "--skip-op", "FULLY_CONNECTED").sqnr > 30
        assert done("dynamic-int8").ops.count("FAKE_QUANT") == 2


def test_tables_shrink_and_masks_stay(job):
    net = Net()
    x = net.g.input([1, 64, 64])
    causal = np.triu(np.ones((64, 64), np.float32), 1)
    constants = {
        "positions": net.random(1, 64, 64),
        "mask": -1e9 * causal + net.random(64, 64),
        "gate": 1 - causal,
        "priors": net.random(64, 64),
        "angles": net.random(64, 64, scale=10),
    }
    named = {name: net.g.constant(array, name=name) for name, array in constants.items()}
    x = net.dense(net.op("ADD", [x, named["positions"]]), 64)
    weights = net.op("MUL", [net.op("SOFTMAX", [net.op("ADD", [x, named["mask"]])], beta=1.0), named["gate"]])
    done = job(net, weights, net.op("ADD", [x, named["priors"]]), net.op("SIN", [net.op("ADD", [x, named["angles"]])]))
    assert done("weight-int8").sqnr > 33
    assert [done.type_of(name) for name in constants] == ["INT8", "FLOAT32", "FLOAT32", "FLOAT16", "FLOAT32"]
    assert done("float16").type_of("positions") == "FLOAT16"
    assert done("weight-int8", "--skip", "positions").type_of("positions") == "FLOAT32"


def test_transposed_weights_are_quantized_and_unused_ones_dropped(job):
    net = Net()
    net.g.constant(net.random(128, 128), name="unused")
    weights = net.op("TRANSPOSE", [net.random(128, 96), [1, 0]], [96, 128])
    done = job(net, net.dense(net.g.input([1, 128]), 96, weights))("dynamic-int8")
    assert done.ops == ["FULLY_CONNECTED"]
    assert done.ratio < 0.14
    assert done.sqnr > 38


def test_a_target_without_float16_gets_plain_constants(published):
    published("int8", "--target", "micro", "--skip", "^last$")
    assert published.type_of("last/kernel") == "FLOAT32"


@pytest.mark.parametrize(("scheme", "stored"), [("dynamic-int8", "INT8"), ("float16", "FLOAT16")])
def test_a_target_without_densify_gets_dense_weights(job, scheme, stored):
    done = job(*pruned("sparse16"))(scheme, "--target", "gpu")
    assert "DENSIFY" not in done.ops
    assert done.type_of("first/kernel") == stored
    assert done.sqnr > 35


def test_a_target_without_integer_tables_gets_float16(job):
    net = Net()
    table = net.g.constant(net.random(64, 64), name="positions")
    done = job(net, net.dense(net.op("ADD", [net.g.input([64, 64]), table]), 64))
    assert done("dynamic-int8").type_of("positions") == "INT8"
    assert done("dynamic-int8", "--target", "gpu").type_of("positions") == "FLOAT16"
