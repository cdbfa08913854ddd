"""Small models on which each accuracy method has something to win, and a way to quantize and score them."""

import re

import numpy as np

from support import builder, litert

CHANNELS = 8
PLAIN = ("--range-method", "min-max", "--without", "all")


class Net:
    """Builds a model layer by layer, and keeps a way to draw its samples."""

    def __init__(self, shape, draw=None):
        self.model, self.rng = builder.Model(), np.random.default_rng(0)
        self.graph = self.model.main
        self.input, self.shape = self.graph.input(shape, name="x"), shape
        self.draw = draw or (lambda rng, size: rng.standard_normal(size))

    def samples(self, count, seed):
        return self.draw(np.random.default_rng(seed), (count, *self.shape)).astype(np.float32)

    def shape_of(self, tensor):
        return [int(size) for size in self.graph.table.tensors[tensor].shape]

    def constant(self, values):
        return self.graph.constant(values, np.float32)

    def op(self, kind, inputs, name, shape=None, **fields):
        return self.graph.op(kind, inputs, self.graph.tensor(shape or self.shape_of(inputs[0]), name=name), **fields)

    def weights(self, shape, rows, columns, fan_in):
        """Random, with the first axis times `rows` and the last times `columns`."""
        rows = np.reshape(rows, (-1, *[1] * (len(shape) - 1)))
        return self.constant(self.rng.standard_normal(shape) * rows * columns / np.sqrt(fan_in))

    def bias(self, size, rows):
        return self.constant(self.rng.uniform(0, 0.5, size) * rows)

    def dense(self, x, name, outputs=CHANNELS, rows=1, columns=1, bias=True, activation=builder.NONE):
        *outer, inputs = self.shape_of(x)
        operands = [
            x,
            self.weights((outputs, inputs), rows, columns, inputs),
            self.bias(outputs, rows) if bias else None,
        ]
        fields = {"keepNumDims": True, "fusedActivationFunction": activation}
        return self.op("FULLY_CONNECTED", operands, name, [*outer, outputs], **fields)

    def conv(self, x, name, rows=1, columns=1, groups=1, stride=1, dilation=1, activation=builder.NONE):
        batch, height, width, inputs = self.shape_of(x)
        weights = self.weights((CHANNELS, 3, 3, inputs // groups), rows, columns, 9 * inputs)
        shape = [batch, -(-height // stride), -(-width // stride), CHANNELS]
        fields = {"strideH": stride, "strideW": stride, "dilationHFactor": dilation, "dilationWFactor": dilation}
        operands = [x, weights, self.bias(CHANNELS, rows)]
        return self.op("CONV_2D", operands, name, shape, fusedActivationFunction=activation, **fields)

    def depthwise(self, x, name, columns=1, multiplier=1):
        *outer, inputs = self.shape_of(x)
        outputs = inputs * multiplier
        weights = self.weights((1, 3, 3, outputs), 1, np.repeat(np.broadcast_to(columns, inputs), multiplier), 9)
        fields = {"strideH": 1, "strideW": 1, "depthMultiplier": multiplier}
        return self.op("DEPTHWISE_CONV_2D", [x, weights, self.bias(outputs, 1)], name, [*outer, outputs], **fields)

    def transposed(self, x, name):
        batch, height, width, inputs = self.shape_of(x)
        shape = [batch, 2 * height, 2 * width, CHANNELS]
        weights = self.weights((CHANNELS, 3, 3, inputs), 1, 1, 9 * inputs)
        operands = [self.graph.constant(shape, np.int32), weights, x, self.bias(CHANNELS, 1)]
        return self.op("TRANSPOSE_CONV", operands, name, shape, strideH=2, strideW=2, version=3)

    def finish(self, *outputs):
        self.graph.output(*outputs)
        self.model.signature()
        return self


def outputs_of(model, samples, kernels="xnnpack"):
    """The first output for each sample."""
    runner = litert.interpreter(model, kernels).get_signature_runner()
    return np.array([next(iter(runner(x=sample).values())) for sample in samples], np.float64)


class Calibrated:
    """A `Net` with its statistics. Scores come from other samples than those."""

    def __init__(self, quantfold, folder, net, count=64):
        self.quantfold, self.folder = quantfold, folder
        self.model, self.stats = net.model.save(folder / "float.tflite"), folder / "stats.json"
        self.calibration, self.evaluation = net.samples(count, seed=1), net.samples(64, seed=2)
        np.savez(folder / "samples.npz", x=self.calibration)
        quantfold("calibrate", self.model, folder / "samples.npz", "-o", self.stats)
        self.expected = outputs_of(self.model, self.evaluation)

    def quantize(self, *flags, scheme="int8"):
        """The bytes of the result."""
        path = self.folder / "out.tflite"
        source = () if "--calibration" in flags else ("--stats", self.stats)
        scheme = () if "--recipe" in flags else ("--scheme", scheme)
        self.quantfold("quantize", self.model, "-o", path, *scheme, *source, *flags)
        return path.read_bytes()

    def sqnr(self, model, kernels="xnnpack"):
        return litert.sqnr(self.expected, outputs_of(model, self.evaluation, kernels))

    def gain(self, method, *flags, scheme="int8"):
        """What the method adds to all the others, in dB, with the kernels on which it adds least."""
        models = [self.quantize(*flags, *more, scheme=scheme) for more in ((), ("--without", method))]
        return min(self.sqnr(models[0], kernels) - self.sqnr(models[1], kernels) for kernels in litert.KERNELS)

    def rewritten(self, quantfold_opt, name, options=""):
        """The float model after one pass."""
        source, path = self.folder / "model.mlir", self.folder / "rewritten.tflite"
        self.quantfold("import", self.model, "-o", source)
        text = quantfold_opt(
            source, f"-qf-attach-stats=stats={self.stats}", f"-{name}=stats={self.stats} {options}"
        ).stdout
        for result, operand in re.findall(r'(%\w+) = "quantfork.stats"\((%\w+)\)', text):
            text = re.sub(rf"{result}\b", operand, re.sub(rf"\n *{result} = .*", "", text))
        source.write_text(text)
        self.quantfold("export", source, "-o", path)
        return path.read_bytes()


def names(model):
    return {tensor.name.decode() for tensor in builder.read(model).subgraphs[0].tensors}


def spread(ratio, count=CHANNELS):
    """Sizes for channels, from 1 down to 1 / ratio."""
    return np.geomspace(1, 1 / ratio, count)


def separable(activation=builder.RELU, size=1, multiplier=1):
    """A convolution with uneven channels, which a depthwise one evens out again."""
    net = Net([1, 6, 6, 4])
    sizes = size * spread(100)
    hidden = net.conv(net.input, "expand", rows=sizes, activation=activation)
    return net.finish(net.depthwise(hidden, "y", columns=1 / sizes, multiplier=multiplier))


def residual():
    """Uneven channels that pass an add, a pool and a reshape."""
    net = Net([1, 2, 2, 4])
    sizes = spread(100)
    first = net.conv(net.input, "first", rows=sizes, activation=builder.RELU)
    total = net.op("ADD", [first, net.conv(first, "second", rows=sizes, columns=1 / sizes)], "total")
    window = {"strideH": 2, "strideW": 2, "filterHeight": 2, "filterWidth": 2}
    pooled = net.op("MAX_POOL_2D", [total], "pooled", [1, 1, 1, CHANNELS], **window)
    flat = net.op("RESHAPE", [pooled, net.graph.constant([1, CHANNELS], np.int32)], "flat", [1, CHANNELS])
    return net.finish(net.dense(flat, "y", columns=1 / sizes))


def outliers(source):
    """Two of 64 channels are 50 times the others. They come from a norm's constants, a gate, or a GELU."""
    net = Net([1, 16, 64])
    sizes = np.where(np.arange(64) % 32, 1.0, 50.0)
    if source == "norm":
        hidden = net.op("MUL", [net.input, net.constant(sizes)], "gain")
        hidden = net.op("ADD", [hidden, net.bias(64, sizes)], "hidden")
    elif source == "gate":
        gate = net.op("LOGISTIC", [net.dense(net.input, "gate", 64)], "open")
        hidden = net.op("MUL", [gate, net.dense(net.input, "up", 64, rows=sizes)], "hidden")
    else:
        hidden = net.op("GELU", [net.dense(net.input, "up", 64, rows=sizes)], "hidden")
    return net.finish(net.dense(hidden, "y", 64, columns=1 / sizes), net.dense(hidden, "z", 64, columns=1 / sizes))


def normalized(form="offset"):
    """A layer norm between two layers. Two channels dwarf the rest, and rows vary in size.

    PyTorch's converter subtracts an "offset" last; others work on "centred" values, and may divide by a "root".
    """
    net = Net([1, 16, 64], lambda rng, size: rng.standard_normal(size) * np.geomspace(0.1, 1, 16)[:, None])
    sizes = np.where(np.arange(64) % 32, 1.0, 20.0)
    x, axis, row = net.dense(net.input, "up", 64, rows=sizes, bias=False), net.graph.constant([2], np.int32), [1, 16, 1]
    mean = net.op("MEAN", [x, axis], "mean", row, keepDims=True)
    if form == "offset":
        squares = net.op("SQUARED_DIFFERENCE", [x, mean], "squares")
    else:
        x = net.op("SUB", [x, mean], "centred")
        squares = net.op("MUL", [x, x], "squares")
    variance = net.op("ADD", [net.op("MEAN", [squares, axis], "var", row, keepDims=True), net.constant([1e-5])], "safe")
    if form == "root":
        normal = net.op("DIV", [x, net.op("SQRT", [variance], "root")], "normal")
    elif form == "centred":
        normal = net.op("MUL", [x, net.op("RSQRT", [variance], "inverse")], "normal")
    else:
        inverse = net.op("RSQRT", [variance], "inverse")
        parts = [net.op("MUL", [x, inverse], "product"), net.op("MUL", [mean, inverse], "offset")]
        normal = net.op("SUB", parts, "normal")
    return net.finish(net.dense(normal, "y", 64, columns=1 / sizes))


def long_tailed(size, power):
    """A float op feeds a layer. Two channels are `size` times the others, and in each a few values dwarf the rest."""
    net = Net([1, 16, 64], lambda rng, shape: rng.choice([-1, 1], shape) * np.abs(rng.standard_normal(shape)) ** power)
    sizes = np.where(np.arange(64) % 32, 1.0, size)
    hidden = net.op("NEG", [net.op("MUL", [net.input, net.constant(sizes)], "uneven")], "hidden")
    return net.finish(net.dense(hidden, "y", 64, columns=1 / sizes))
