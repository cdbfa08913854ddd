"""The clean-ups keep the float results: seeded models, before and after, in LiteRT."""

import collections
import itertools

import numpy as np
import pytest

from support import builder, litert
from support.builder import NONE, RELU, RELU6, SAME, VALID
from support.untidy_models import Net

PASSES = [
    "-qf-read-weights",
    "-qf-fold-constants",
    "-qf-fold-dilations",
    "-qf-fuse-pads",
    "-qf-fuse-activations",
    "-qf-fold-scales",
    "-qf-expand-powers",
]


@pytest.fixture
def clean(quantfold, quantfold_opt, tmp_path):
    """Cleans a model up, checks each output against the original's, and counts the ops that are left."""

    def run(net, outputs):
        before, after = net.save(tmp_path / "before.tflite", *outputs), tmp_path / "after.tflite"
        quantfold("import", before, "-o", tmp_path / "before.mlir")
        quantfold_opt(tmp_path / "before.mlir", *PASSES, "-o", tmp_path / "after.mlir")
        quantfold("export", tmp_path / "after.mlir", "-o", after)
        inputs = [net.random(*net.shape(tensor)) for tensor in net.g.table.inputs]
        expected = litert.run(before, inputs, "reference")
        for kernels in litert.KERNELS:
            for i, pair in enumerate(zip(expected, litert.run(after, inputs, kernels), strict=True)):
                assert litert.sqnr(*pair) > 100, f"output {i} on {kernels}"
        return collections.Counter(builder.op_names(builder.read(after)))

    return run


def random_step(net, x):
    rng, channels = net.rng, net.shape(x)[-1]
    fused = {"fusedActivationFunction": rng.choice([NONE, NONE, RELU, RELU6])}
    vector = rng.choice([net.random(channels), rng.uniform(0.7, 1.3, channels).astype(np.float32)]) + np.float32(0.01)
    constant = vector if rng.random() < 0.7 else vector[:1]
    match rng.integers(9):
        case 0 | 1:
            padding = VALID if min(net.shape(x)[1:3]) > 4 and rng.random() < 0.5 else SAME
            return net.conv(x, rng.choice([0, 4, 6]), rng.choice([1, 2, 3], 2).tolist(), padding=padding, **fused)
        case 2:
            return net.dense(x, 5, bias=rng.random() < 0.5, **fused)
        case 3:
            return net.op(rng.choice(["RELU", "RELU6", "RELU_N1_TO_1"]), [x])
        case 4:
            return net.op(rng.choice(["MUL", "DIV"]), [x, constant], **fused)
        case 5:
            return net.op(rng.choice(["ADD", "SUB", "MUL"]), [constant, x], net.shape(x), **fused)
        case 6:
            return net.op(rng.choice(["ADD", "SUB"]), [x, constant], **fused)
        case 7:
            batch, height, width, _ = net.shape(x)
            return net.reshape(x, batch, width, height, channels)
    padded = net.pad(x, rng.integers(3, size=2).tolist(), [0, 1])
    return net.conv(padded, 4, (min(3, net.shape(padded)[1]), 2), int(rng.choice([1, 2])), VALID)


@pytest.mark.parametrize("store", ["float32", "float16"])
def test_random_chains(clean, store):
    net = Net(1, store)
    x, outputs = net.g.input([1, 9, 8, 4]), []
    for _ in range(60):
        y = net.conv(x, 4)
        for _ in range(5):
            y = random_step(net, y)
        outputs.append(y)
    written = collections.Counter(builder.op_names(net.model.table))
    left = clean(net, outputs)
    assert not left["DEQUANTIZE"]
    for kind in ["MUL", "DIV", "ADD", "SUB", "RELU", "RELU6", "PAD"]:
        assert left[kind] < written[kind], kind


def test_pads_fuse_only_where_same_pads_alike(clean):
    net, outputs, expected = Net(), [], 0
    for size in (7, 8):
        x = net.g.input([1, size, 6, 2])
        for stride, taps, before, after in np.ndindex(2, 4, 3, 3):
            stride, taps = stride + 1, taps + 1
            outputs.append(net.conv(net.pad(x, (before, after), (0, 0)), 2, (taps, 1), stride, VALID))
            windows = -(-size // stride)
            is_same = before == max((windows - 1) * stride + taps - size, 0) // 2
            expected += not (is_same and net.shape(outputs[-1])[1] == windows)
    assert clean(net, outputs)["PAD"] == expected


def test_dilations(clean):
    net = Net()
    image, sequence = net.g.input([1, 9, 10, 4]), net.g.input([2, 20, 4])
    outputs = [
        net.dilated(image, lambda x: net.conv(x, 3, padding=VALID), [2, 2], [[2, 3], [2, 2]], [[0, 1], [0, 0]]),
        net.dilated(image, lambda x: net.conv(x, 0, padding=VALID), [3, 2], [[3, 3], [2, 2]], [[0, 0], [0, 0]]),
        net.dilated(image, lambda x: net.conv(x, 3, (2, 3), padding=SAME), [3, 2], [[0, 0], [0, 0]], [[0, 0], [0, 0]]),
        net.dilated(sequence, lambda x: net.conv_1d(x, 3, 3), [3], [[3, 4]], [[0, 1]]),
    ]
    causal = net.dilated(sequence, lambda x: net.conv_1d(x, 5, 3), [4], [[8, 0]], [[0, 0]])
    outputs.append(net.op("RELU", [net.op("ADD", [causal, net.random(5)])]))
    left = clean(net, outputs)
    assert left.keys() == {"CONV_2D", "DEPTHWISE_CONV_2D", "RESHAPE", "PAD"}
    assert left["PAD"] == 2  # The even window and the causal one pad in other ways than SAME.


def test_sparse_weights(clean):
    net = Net(store="sparse16")
    x, wide = net.g.input([1, 4, 4, 16]), net.g.input([2, 1024])
    outputs = [net.op("MUL", [net.conv(x, 24), net.random(24)])]
    net.store = "sparse"
    # Over one piece of work, with indices of 16 bits and segments of 32.
    outputs += [net.conv(x, 8, (1, 1)), net.dense(wide, 640)]
    outputs.append(net.dense(wide, 8, net.sparse(net.pruned(net.random(8, 1024), 4), 4), version=8))
    assert clean(net, outputs) == {"CONV_2D": 2, "FULLY_CONNECTED": 2}


def test_sparse_layouts(clean):
    net = Net()
    x, outputs = net.g.input([8, 6, 12]), []
    for blocks in [{}, {2: 4}, {0: 4, 2: 3}, {1: 2}]:
        for order in itertools.permutations(range(3)):
            compressed = [level for level in range(3) if net.rng.random() < 0.6]
            array = net.pruned(net.random(8, 6, 12), share=0.03)
            stored = net.sparse(array, blocks=blocks, order=order, compressed=compressed)
            outputs.append(net.op("ADD", [x, net.op("DENSIFY", [stored])]))
    assert clean(net, outputs) == {"ADD": len(outputs)}


def constant_graphs(net):
    """Each gives a constant of 48 x 40."""
    a, b, cube = net.random(40, 48), net.random(48, 40), net.random(6, 40, 8)
    op, size = net.op, [48, 40]
    yield op("TRANSPOSE", [a, [1, 0]], size)
    yield op("TRANSPOSE", [net.half(a), [1, 0]], size)
    yield net.reshape(op("TRANSPOSE", [cube, [2, 0, 1]], [8, 6, 40]), *size)
    yield op("TRANSPOSE", [op("MUL", [net.reshape(net.g.constant(b), 40, 48), net.random(48)]), [1, 0]], size)
    yield op("MUL", [net.random(48, 1), op("CAST", [b.astype(np.float16)])], size)
    yield op("DIV", [b, op("SQRT", [op("SUM", [op("SQUARE", [b]), [1]], [48, 1], keepDims=True)])])
    yield op("SUB", [b, op("MEAN", [b, [0]], [40])], fusedActivationFunction=RELU)
    yield op("CONCATENATION", [net.random(48, 15), net.random(48, 25)], size, axis=-1)
    yield op("SLICE", [net.random(50, 45), [2, 1], [-1, 40]], size)
    yield op(
        "STRIDED_SLICE", [net.random(3, 48, 80), [1, 0, -1], [2, 0, 0], [1, 1, -2]], size, endMask=6, shrinkAxisMask=1
    )
    yield op("GATHER", [net.random(200, 40), net.rng.permutation(200)[:48].tolist()], size)
    yield net.reshape(op("PACK", [net.random(48, 20), net.random(48, 20)], [48, 20, 2], valuesCount=2, axis=2), *size)
    rows = op(
        "BROADCAST_TO", [np.arange(48, dtype=np.int32)[:, None] % 14, [48, 2]], [48, 2], dtype=np.int32, version=2
    )
    table = net.g.constant(net.random(14, 15, 40))
    yield op(
        "ADD",
        [
            op("GATHER_ND", [table, rows], size),
            op("GATHER_ND", [table, op("SUB", [[13], rows], [48, 2], dtype=np.int32)], size),
        ],
    )
    yield op("FAKE_QUANT", [b], min=-1.1, max=2.0, numBits=6)
    yield op("SIN", [op("CAST", [np.arange(48 * 40, dtype=np.int32).reshape(size) % 7])])
    g = net.g
    yield g.op(
        "SPLIT",
        [g.constant(1, np.int32), g.constant(net.random(48, 80))],
        [g.tensor(size), g.tensor(size)],
        numSplits=2,
    )[1]
    yield g.op("UNPACK", [g.constant(net.random(48, 2, 40))], [g.tensor(size), g.tensor(size)], num=2, axis=1)[1]


def test_constant_subgraphs(clean):
    net = Net()
    x = net.g.input([3, 40])
    outputs = [net.dense(x, 48, weights) for weights in constant_graphs(net)]
    assert clean(net, outputs) == {"FULLY_CONNECTED": len(outputs)}


def test_powers(clean):
    net = Net()
    x = net.g.input([2, 16])
    outputs = [net.op("POW", [x, np.float32(exponent)]) for exponent in range(2, 10)]
    outputs.append(net.op("POW", [net.op("ABS", [x]), np.float32(2.5)]))
    assert clean(net, outputs) == {"MUL": 1 + 2 + 2 + 3 + 3 + 4 + 3, "POW": 2, "ABS": 1}


def test_every_op_that_takes_an_activation(clean):
    net = Net()
    x, y = net.g.input([1, 6, 6, 4]), net.g.input([1, 6, 6, 4])
    window = {"filterHeight": 2, "filterWidth": 2, "strideH": 1, "strideW": 1}
    strides = {"strideH": 2, "strideW": 2}
    sources = [net.op(kind, [x, y]) for kind in ["ADD", "SUB", "MUL", "DIV"]]
    sources += [net.op(kind, [x], **window) for kind in ["AVERAGE_POOL_2D", "MAX_POOL_2D"]]
    grown = net.op("TRANSPOSE_CONV", [[1, 12, 12, 3], net.weights(3, 3, 3, 4), x], [1, 12, 12, 3], **strides)
    sources.append(net.op("ADD", [net.op("MUL", [grown, net.random(3)]), net.random(3)]))
    sources.append(net.op("CONCATENATION", [x, y], [1, 6, 6, 8], axis=3))  # Its kernel refuses one.
    left = clean(net, [net.op("RELU6", [source]) for source in sources])
    assert (left["RELU6"], left["MUL"], left["ADD"]) == (1, 1, 1)
