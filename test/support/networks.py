"""Small float networks for the tests of the commands that take samples. Most have a known weak spot."""

import numpy as np

from support import builder

WIDTH = 64


def dense(g, x, weights, name, activation=builder.NONE):
    rows = g.table.tensors[x].shape[:-1]
    operands = [x, g.constant(weights, np.float32, name=f"{name}/weights"), None]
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
