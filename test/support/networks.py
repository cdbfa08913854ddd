"""Small float networks for the tests of the commands that take samples. Most have a known weak spot."""

import numpy as np

from support import builder

WIDTH = 64
SHAPE = [1, WIDTH]


def dense(g, x, weights, name, activation=builder.NONE, stored=np.float32):
    rows = g.table.tensors[x].shape[:-1]
    constant = g.constant(weights, stored, name=f"{name}/weights")
    operands = [x, constant if stored == np.float32 else g.op("DEQUANTIZE", [constant], g.tensor(weights.shape)), None]
    result = g.tensor([*rows, len(weights)], name=name)
    return g.op("FULLY_CONNECTED", operands, result, fusedActivationFunction=activation, keepNumDims=True)


def random_weights(seed, rows=WIDTH):
    return np.random.default_rng(seed).standard_normal((rows, WIDTH)) / np.sqrt(WIDTH)


def chain(names, classes=10):
    """Fully connected layers with these names. The last gives the classes' logits."""
    model = builder.Model()
    g = model.main
    x = g.input([1, WIDTH], name="x")
    for seed, name in enumerate(names):
        x = dense(g, x, random_weights(seed, classes if seed == len(names) - 1 else WIDTH), name)
    g.output(x)
    model.signature(outputs={"logits": x})
    return model


def offset_network(names=("first", "up(1)", "down+", "second", "last")):
    """Between two layers a large offset is added and taken away again, which eight bits do not survive."""
    model = builder.Model()
    g = model.main
    x = dense(g, g.input(SHAPE, name="x"), random_weights(0), names[0])
    offset = g.constant(np.linspace(-100, 100, WIDTH), np.float32)
    x = g.op("ADD", [x, offset], g.tensor(SHAPE, name=names[1]))
    x = g.op("SUB", [x, offset], g.tensor(SHAPE, name=names[2]))
    x = dense(g, x, random_weights(1), names[3])
    g.output(dense(g, x, random_weights(2), names[4]))
    return model


def branching_network(stored=np.float32):
    """A sum of four layers, of which "loud" weighs the most and "medium" the next."""
    model = builder.Model()
    g = model.main
    x = g.input(SHAPE, name="x")
    gains = {"quiet": 0.05, "loud": 1, "faint": 0.02, "medium": 0.3}
    parts = [dense(g, x, gain * random_weights(i), name, stored=stored) for i, (name, gain) in enumerate(gains.items())]
    g.output(g.op("ADD_N", parts, g.tensor(SHAPE, name="sum")))
    return model


def detector(anchors=32):
    """Two heads' logits in one output. One head is sure that most of its anchors hold nothing."""
    model = builder.Model()
    g = model.main
    x = g.input([1, WIDTH], name="x")
    heads = []
    for seed, floor in enumerate([np.full(anchors, -2.0), np.resize([-1, -200], anchors)]):
        operands = [x, g.constant(random_weights(seed, anchors), np.float32), g.constant(floor, np.float32)]
        logits = g.op("FULLY_CONNECTED", operands, g.tensor([1, anchors], name=f"head{seed}"))
        heads.append(g.op("RESHAPE", [logits, g.constant([1, anchors, 1], np.int32)], g.tensor([1, anchors, 1])))
    g.output(g.op("CONCATENATION", heads, g.tensor([1, 2 * anchors, 1], name="scores"), axis=1))
    return model


def boxes_and_scores(is_joined):
    """Four fields in pixels and four small ones, from a concatenation or interleaved from one layer."""
    model = builder.Model()
    g = model.main
    x = g.input([1, WIDTH], name="x")
    weights = random_weights(0, 8)
    if is_joined:
        parts = [dense(g, x, 300 * weights[:4], "boxes"), dense(g, x, weights[4:], "scores")]
        g.output(g.op("CONCATENATION", parts, g.tensor([1, 8], name="y"), axis=-1))
    else:
        g.output(dense(g, x, np.resize([300, 1], (8, 1)) * weights, "y"))
    return model


def samples(count, seed=0):
    return np.random.default_rng(1000 + seed).standard_normal((count, 1, WIDTH), np.float32)


def passing_model(path, inputs):
    """Each input, given as name: (shape, dtype), is cast to float32 and returned."""
    model = builder.Model()
    g = model.main
    for name, (shape, dtype) in inputs.items():
        x = g.input(shape, dtype, name=name)
        g.output(g.op("ABS" if dtype == np.float32 else "CAST", [x], g.tensor(shape)))
    model.signature()
    return model.save(path)
