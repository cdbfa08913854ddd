"""Quantizes a built model through the command, and looks at the result."""

import numpy as np

from support import builder, litert


def _outputs(model, samples, kernels):
    """Each output over all samples, as real numbers."""
    runtime = litert.interpreter(model, kernels)
    runtime.allocate_tensors()
    inputs, outputs = runtime.get_input_details(), runtime.get_output_details()
    runs = []
    for feed in zip(*samples.values(), strict=True):
        runtime.reset_all_variables()
        for detail, value in zip(inputs, feed, strict=True):
            (scale, zero), dtype = detail["quantization"], detail["dtype"]
            stored = (
                np.clip(np.round(value / scale) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max) if scale else value
            )
            runtime.set_tensor(detail["index"], np.asarray(stored, dtype))
        runtime.invoke()
        runs.append([runtime.get_tensor(detail["index"]) for detail in outputs])
    return [
        (np.array(values, np.float64) - detail["quantization"][1]) * (detail["quantization"][0] or 1)
        for detail, values in zip(outputs, zip(*runs, strict=True), strict=True)
    ]


class Quantized:
    """The result of `quantize` on a `Sampled` model, calibrated on its samples."""

    def __init__(self, quantfold, folder, sampled, *flags, scheme="int8", status=0):
        self.samples, self.path = sampled.samples, folder / "out.tflite"
        self.original = sampled.model.save(folder / "float.tflite")
        np.savez(folder / "samples.npz", **self.samples)
        self.done = quantfold(
            *("quantize", self.original, "-o", self.path, "--json"),
            *(["--scheme", scheme] if scheme else []),
            *("--calibration", folder / "samples.npz", *flags),
            status=status,
        )
        if status == 0:
            self.table = builder.read(self.path)

    def ops(self, subgraph=0):
        """Each op as NAME:TYPE, with the type of its first result."""
        graph = self.table.subgraphs[subgraph]
        return [
            builder.op_name(self.table, op) + "".join(f":{builder.type_name(graph.tensors[i])}" for i in op.outputs[:1])
            for op in graph.operators
        ]

    def sqnrs(self, kernels="xnnpack", samples=None, part=slice(None)):
        """Of each output, or of a part of its last axis, in dB."""
        samples = samples or self.samples
        pairs = zip(_outputs(self.original, samples, "optimized"), _outputs(self.path, samples, kernels), strict=True)
        return [litert.sqnr(expected[..., part], actual[..., part]) for expected, actual in pairs]

    def worst_sqnr(self, samples=None):
        """Of all outputs and kernel sets."""
        return min(min(self.sqnrs(kernels, samples)) for kernels in litert.KERNELS)
