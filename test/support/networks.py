"""Small float networks with a known weak spot, for the tests of `compare` and `tune`."""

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
