"""Models with what the clean-ups remove: float16 and sparse constants, lone ReLUs, pads, factors and the like."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support import builder
from support.builder import SAME, VALID


def _index_vector(values):
    """The narrowest of the file's three vectors, as the converter picks it."""
    top = max(values, default=0)
    name, dtype = ("Uint8", np.uint8) if top < 2**8 else ("Uint16", np.uint16) if top < 2**16 else ("Int32", np.int32)
    vector = getattr(schema, f"{name}VectorT")()
    vector.values = np.array(values, dtype)
    return getattr(schema.SparseIndexVector, f"{name}Vector"), vector


def _sparsity(array, blocks, order, compressed):
    """The stored values and the table. `blocks` maps axes to sizes, and `compressed` counts in the `order` of axes."""
    outer = [size // blocks.get(axis, 1) for axis, size in enumerate(array.shape)]
    split = array.reshape([part for axis, size in enumerate(outer) for part in (size, blocks.get(axis, 1))])
    rest = [2 * axis + 1 for axis in sorted(range(array.ndim), key=lambda axis: axis not in blocks)]
    sizes = [outer[axis] for axis in order] + list(blocks.values())
    parts, levels = split.transpose([2 * axis for axis in order] + rest).reshape(1, -1), []
    for level, size in enumerate(sizes):
        parts = parts.reshape(len(parts), size, -1)
        kept = parts.any(axis=2) | (level not in compressed)
        table = schema.DimensionMetadataT(denseSize=size)
        if level in compressed:
            table = schema.DimensionMetadataT(format=schema.DimensionType.SPARSE_CSR)
            table.arraySegmentsType, table.arraySegments = _index_vector([0, *np.cumsum(kept.sum(axis=1))])
            table.arrayIndicesType, table.arrayIndices = _index_vector(list(np.nonzero(kept)[1]))
        levels.append(table)
        parts = parts[kept]
    return parts, schema.SparsityParametersT([*order, *range(array.ndim, len(sizes))], list(blocks) or None, levels)


class Net:
    """A builder that knows shapes. `store` is how it keeps weights: float32, float16, sparse or sparse16."""

    def __init__(self, seed=0, store="float32"):
        self.model, self.rng, self.store = builder.Model(), np.random.default_rng(seed), store
        self.g = self.model.main

    def shape(self, tensor):
        return [int(size) for size in self.g.table.tensors[tensor].shape]

    def random(self, *shape, scale=1.0):
        return (self.rng.standard_normal(shape) * scale).astype(np.float32)

    def op(self, kind, inputs, shape=None, *, name=None, dtype=np.float32, **fields):
        """Lists among `inputs` become int32 constants, and arrays constants of their own type."""
        inputs = [self.g.constant(x, np.int32) if isinstance(x, list) else x for x in inputs]
        inputs = [self.g.constant(x) if isinstance(x, np.ndarray | np.floating) else x for x in inputs]
        shape = self.shape(inputs[0]) if shape is None else shape
        return self.g.op(kind, inputs, self.g.tensor(shape, dtype, name=name), **fields)

    def half(self, array, name=None):
        return self.op("DEQUANTIZE", [self.g.constant(array, np.float16, name=name)], version=3)

    def sparse(self, array, block=1, name=None, *, blocks=None, order=None, compressed=None):
        """By default the last axis is compressed, in runs of `block`."""
        last = array.ndim - 1
        blocks = blocks or ({last: block} if block > 1 else {})
        values, table = _sparsity(array, blocks, order or range(array.ndim), compressed or [last])
        tensor = self.g.tensor(array.shape, array.dtype, name=name, buffer=self.model.buffer(values))
        self.g.table.tensors[tensor].sparsity = table
        return tensor

    def pruned(self, array, block=1, share=0.2):
        runs = array.reshape(-1, block)
        return (runs * (self.rng.random((len(runs), 1)) < share)).reshape(array.shape) + np.float32(0)

    def weights(self, *shape, name=None):
        array = self.random(*shape, scale=np.prod(shape[1:]) ** -0.5)
        if self.store.startswith("sparse"):
            dtype = np.float16 if self.store == "sparse16" else np.float32
            dense = self.op("DENSIFY", [self.sparse(self.pruned(2 * array).astype(dtype), name=name)], dtype=dtype)
            return self.op("DEQUANTIZE", [dense], version=3) if dtype == np.float16 else dense
        return self.half(array, name) if self.store == "float16" else self.g.constant(array, name=name)

    def bias(self, size):
        array = self.random(size, scale=0.1)
        return self.half(array) if self.store.endswith("16") else self.g.constant(array)

    def conv(self, x, outputs, taps=(3, 3), stride=1, padding=SAME, *, name=None, **fields):
        """With no `outputs`, a depthwise one."""
        batch, *sizes, inputs = self.shape(x)
        sizes = [-(-(size - (tap - 1) * (padding == VALID)) // stride) for size, tap in zip(sizes, taps, strict=True)]
        shape = (outputs, *taps, inputs) if outputs else (1, *taps, inputs)
        kind, fields = ("CONV_2D", fields) if outputs else ("DEPTHWISE_CONV_2D", {"depthMultiplier": 1, **fields})
        operands = [x, self.weights(*shape, name=name and f"{name}/kernel"), self.bias(outputs or inputs)]
        window = {"strideH": stride, "strideW": stride, "padding": padding}
        return self.op(kind, operands, [batch, *sizes, outputs or inputs], name=name, **window, **fields)

    def dense(self, x, outputs, weights=None, *, bias=True, **fields):
        *batch, inputs = self.shape(x)
        operands = [
            x,
            self.weights(outputs, inputs) if weights is None else weights,
            self.bias(outputs) if bias else None,
        ]
        return self.op("FULLY_CONNECTED", operands, [*batch, outputs], keepNumDims=len(batch) > 1, **fields)

    def reshape(self, x, *shape):
        return self.op("RESHAPE", [x, list(shape)], shape)

    def pad(self, x, height, width):
        amounts = [[0, 0], list(height), list(width), [0, 0]]
        return self.op(
            "PAD", [x, amounts], [size + sum(both) for size, both in zip(self.shape(x), amounts, strict=True)]
        )

    def dilated(self, x, inner, blocks, pads, crops):
        """`inner` between a SPACE_TO_BATCH_ND and a BATCH_TO_SPACE_ND."""
        batch, *sizes, channels = self.shape(x)
        sizes = [(size + sum(both)) // block for size, both, block in zip(sizes, pads, blocks, strict=True)]
        y = inner(
            self.op("SPACE_TO_BATCH_ND", [x, blocks, pads], [batch * np.prod(blocks), *sizes, channels], version=3)
        )
        _, *sizes, channels = self.shape(y)
        sizes = [size * block - sum(both) for size, both, block in zip(sizes, crops, blocks, strict=True)]
        return self.op("BATCH_TO_SPACE_ND", [y, blocks, crops], [batch, *sizes, channels], version=3)

    def conv_1d(self, x, outputs, taps, padding=VALID):
        batch, length, channels = self.shape(x)
        y = self.conv(self.reshape(x, batch, 1, length, channels), outputs, (1, taps), padding=padding)
        return self.reshape(y, batch, self.shape(y)[2], outputs)

    def save(self, path, *outputs):
        self.g.output(*outputs)
        return self.model.save(path)

    def samples(self, path, count=16):
        """Writes normal samples for the one input, and returns the first."""
        data = self.random(count, *self.shape(self.g.table.inputs[0]))
        np.save(path, data)
        return data[0]
