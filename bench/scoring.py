"""Runs models in LiteRT (XNNPACK, one thread) and scores them against the float model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from settings import Workload

Array = NDArray[Any]


def _stored(values: Array, detail: dict[str, Any]) -> Array:
    scale, zero_point = detail["quantization"]
    if scale:
        limits = np.iinfo(detail["dtype"])
        values = np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max)
    return values.astype(detail["dtype"]).reshape(detail["shape"])


class Model:
    def __init__(self, path: Path) -> None:
        self.runtime = Interpreter(str(path), num_threads=1)
        inputs = {detail["name"]: detail for detail in self.runtime.get_input_details()}
        if self.runtime.get_signature_list():
            inputs = self.runtime.get_signature_runner().get_input_details()
        self.inputs = inputs
        self.runtime.allocate_tensors()
        self.times: list[float] = []

    def run(self, sample: dict[str, Array]) -> list[Array]:
        """The outputs, as real numbers."""
        self.runtime.reset_all_variables()
        for name, detail in self.inputs.items():
            self.runtime.set_tensor(detail["index"], _stored(sample[name], detail))
        start = time.thread_time()
        self.runtime.invoke()
        self.times.append(time.thread_time() - start)
        return [self._real(output) for output in self.runtime.get_output_details()]

    def _real(self, output: dict[str, Any]) -> Array:
        values, (scale, zero_point) = np.asarray(self.runtime.get_tensor(output["index"])), output["quantization"]
        return (values.astype(np.float32) - zero_point) * scale if scale else values


@dataclass(frozen=True)
class Score:
    samples: int
    sqnr: float  # Of the worst output, in dB; infinite if the outputs are the float model's.
    seconds: float  # Of one run.
    time_ratio: float  # To the float model.
    perplexity: float | None
    agreement: float  # The share of samples whose first output has its largest value where the float model's has.


def _power(values: Array) -> float:
    return float(np.square(values, dtype=np.float64).sum())


def _loss(logits: Array, tokens: Array) -> float:
    rows = logits.reshape(len(tokens), -1)
    shifted = rows - rows.max(axis=1, keepdims=True)
    return float(np.mean(np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(tokens)), tokens]))


def next_tokens(workload: Workload) -> Array | None:
    """A language model's labels have a token for each position; other models' have one number for each sample."""
    path = workload.file("labels.npy")
    labels = np.load(path) if path.exists() else None
    return labels if labels is not None and labels.ndim == 2 else None


def score(workload: Workload, paths: Sequence[Path], samples: int, seconds: float = np.inf) -> list[Score]:
    """The float model's score, then each path's. The models take turns on each sample, so that their times compare."""
    models = [Model(path) for path in (workload.model, *paths)]
    with np.load(workload.file("eval.npz")) as archive:
        arrays = {name: values[:samples] for name, values in archive.items()}
    tokens = next_tokens(workload)
    signal = np.zeros(len(models[0].runtime.get_output_details()))
    noise, losses, count = np.zeros((len(models), len(signal))), np.zeros(len(models)), 0
    agreeing = np.zeros(len(models))
    for count, row in enumerate(zip(*arrays.values(), strict=True), 1):
        outputs = [model.run(dict(zip(arrays, row, strict=True))) for model in models]
        signal += [_power(exact) for exact in outputs[0]]
        noise += [[_power(got - exact) for got, exact in zip(own, outputs[0], strict=True)] for own in outputs]
        agreeing += [own[0].argmax() == outputs[0][0].argmax() for own in outputs]
        if tokens is not None:
            losses += [_loss(own[0], tokens[count - 1]) for own in outputs]
        if sum(models[0].times) > seconds:
            break
    # Whatever else the machine does can only add time, so the fastest runs tell the most.
    times = [float(np.quantile(model.times, 0.1)) for model in models]
    return [
        Score(
            count,
            min(float(10 * np.log10(s / n)) if n else np.inf for s, n in zip(signal, noise[i], strict=True)),
            times[i],
            times[i] / times[0],
            None if tokens is None else float(np.exp(losses[i] / count)),
            agreeing[i] / count,
        )
        for i in range(len(models))
    ]
