"""Gathers many small cases in one model, a subgraph each, so that they are compiled in one go."""

import copy
from typing import NamedTuple

import numpy as np

from support import builder, litert, lowered

TOLERANCE = 1e-5  # For a float op, as a share of its largest result.
UNLISTED = {"CEIL", "ELU"}  # Each has one kernel, which only the optimized set lists.
BATCH = 3  # The size that a dynamic dimension has when a case runs.


class Format(NamedTuple):
    """A tensor's storage type and quantization."""

    dtype: type
    scale: object = None
    zero_point: object = 0
    axis: int = 0

    @property
    def quant(self):
        return None if self.scale is None else builder.Quant(self.scale, self.zero_point, self.axis)


FLOAT = Format(np.float32)


class Case:
    """A subgraph with its input data. Every op's result is an output.

    `expected` is what LiteRT's reference kernels give, unless the case has set it. Every bit must match, unless the
    case sets `is_inexact`.
    """

    def __init__(self, graph, rng, name):
        self.graph, self.rng, self.name = graph, rng, name
        self.inputs, self.expected, self.is_inexact = [], None, False
        self._dynamic_axes = {}

    def random(self, shape, dtype):
        if dtype == np.float32:
            return self.rng.normal(0, 2, shape).astype(dtype)
        limits = np.iinfo(dtype)
        return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def input(self, shape, form, data=None):
        """An input that holds `data`, or else random values. A size of -1 is dynamic."""
        sizes = [BATCH if size < 0 else size for size in shape]
        data = self.random(sizes, form.dtype) if data is None else np.broadcast_to(data, sizes)
        self.inputs.append(np.array(data, form.dtype, order="C"))
        return self.graph.input(shape, form.dtype, quant=form.quant)

    def constant(self, data, form):
        return self.graph.constant(data, form.dtype, quant=form.quant)

    def indices(self, values):
        return self.graph.constant(values, np.int32)

    def op(self, name, inputs, form, *, dynamic=(), **fields):
        """Adds an op. Its result takes the shape of the expected value, but for the `dynamic` axes."""
        return self.op_with_results(1, name, inputs, form, dynamic=dynamic, **fields)[0]

    def op_with_results(self, count, name, inputs, form, *, dynamic=(), **fields):
        results = [self.graph.tensor([], form.dtype, quant=form.quant) for _ in range(count)]
        self.graph.output(*self.graph.op(name, inputs, results, **fields))
        self._dynamic_axes.update(dict.fromkeys(results, dynamic))
        return results

    def inner_op(self, name, inputs, shape, form, **fields):
        """Adds an op whose result is no output, so that a compiler need not store it."""
        return self.graph.op(name, inputs, self.graph.tensor(shape, form.dtype, quant=form.quant), **fields)

    def declare_shapes(self):
        for (result, dynamic), array in zip(self._dynamic_axes.items(), self.expected, strict=True):
            tensor = self.graph.table.tensors[result]
            tensor.shape = [1 if axis in dynamic else size for axis, size in enumerate(array.shape)]
            if dynamic:
                tensor.shapeSignature = [-1 if axis in dynamic else size for axis, size in enumerate(array.shape)]

    def differences(self, actual):
        names = [f"{self.name}, output {i}" for i in range(len(self.expected))]
        if not self.is_inexact:
            return lowered.differences(names, self.expected, actual)
        pairs = zip(self.expected, actual, strict=True)
        errors = [np.abs(got.reshape(wanted.shape) - wanted).max() / np.abs(wanted).max() for wanted, got in pairs]
        return [f"{name}: off by {error}" for name, error in zip(names, errors, strict=True) if not error <= TOLERANCE]

    def run_reference(self, runtime):
        tensors = self.graph.table.tensors
        feeds = {tensors[tensor].name: data for tensor, data in zip(self.graph.table.inputs, self.inputs, strict=True)}
        outputs = runtime.get_signature_runner(self.graph.table.name)(**feeds)
        return [outputs[tensors[tensor].name] for tensor in self.graph.table.outputs]


class Suite:
    def __init__(self, seed=0):
        self.model, self.rng, self.cases = builder.Model(), np.random.default_rng(seed), []

    def case(self, *labels):
        graph = self.model.subgraph(f"case{len(self.cases)}") if self.cases else self.model.main
        name = " ".join(str(getattr(label, "__name__", label)) for label in labels)
        self.cases.append(Case(graph, self.rng, name))
        return self.cases[-1]

    def format(self, dtype, span=8.0):
        """A random format whose values span about `span`. int16 is symmetric, as the kernels demand."""
        if dtype == np.float32:
            return FLOAT
        limits = np.iinfo(dtype)
        scale = np.float32(span * self.rng.uniform(0.7, 1.4) / (limits.max - limits.min))
        return Format(dtype, scale, 0 if limits.bits > 8 else limits.min + int(self.rng.integers(64, 192)))

    def _reference_runtime(self):
        """A RELU stands in for the ops that the reference set lacks, so that the model loads."""
        table, codes = copy.copy(self.model.table), builder.schema.BuiltinOperator
        stand_in = builder.schema.OperatorCodeT(deprecatedBuiltinCode=codes.RELU, builtinCode=codes.RELU)
        lacking = [getattr(codes, name) for name in UNLISTED]
        table.operatorCodes = [stand_in if code.builtinCode in lacking else code for code in table.operatorCodes]
        return litert.interpreter(table, "reference")

    def finish(self):
        """Finds the expected values. No case can be added afterwards."""
        for case in self.cases:
            self.model.signature(case.graph.table.name, case.graph)
        runtime, fallback = self._reference_runtime(), litert.interpreter(self.model, "optimized")
        for case in self.cases:
            is_unlisted = UNLISTED.intersection(builder.op_names(self.model.table, case.graph.index))
            case.expected = case.expected or case.run_reference(fallback if is_unlisted else runtime)
            case.declare_shapes()
        return self

    def joined(self):
        """All cases side by side in one subgraph, with the sizes that they run at. Call it after `finish`."""
        model = builder.Model()
        model.table.buffers, model.table.operatorCodes = self.model.table.buffers, self.model.table.operatorCodes
        main = model.main.table
        for case in self.cases:
            table, start = copy.deepcopy(case.graph.table), len(main.tensors)
            for index, array in zip(table.inputs + table.outputs, case.inputs + case.expected, strict=True):
                table.tensors[index].shape, table.tensors[index].shapeSignature = list(array.shape), None
            for owner in (table, *table.operators):
                owner.inputs = [index + start * (index >= 0) for index in owner.inputs]
                owner.outputs = [index + start for index in owner.outputs]
            for field in ("tensors", "operators", "inputs", "outputs"):
                getattr(main, field).extend(getattr(table, field))
        return model

    def joined_differences(self, program):
        """As `differences`, for a program compiled from `joined`."""
        outputs = iter(program.run([array for case in self.cases for array in case.inputs]))
        return [line for case in self.cases for line in case.differences([next(outputs) for _ in case.expected])]

    def differences(self, ir, program):
        """A line for each output where `program`, compiled from `ir`, differs from what is expected."""
        lines = []
        for case, function in zip(self.cases, lowered.functions(ir), strict=True):
            lines += case.differences(program.run(function, case.inputs))
        return lines
