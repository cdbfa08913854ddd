"""Trains the example model, which tells four kinds of noisy waveform apart, and writes it with some samples.

    python examples/waveforms/train.py      (needs torch, and ai-edge-litert for the file format)

Three convolutions feed a fused LSTM and a dense head. The LSTM's recurrent weights have 24 x 24 elements, under the
default threshold, so the schemes without samples leave the whole op float and say why.
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "test"))
builder = importlib.import_module("support.builder")

LENGTH, CHANNELS, UNITS, CLASSES = 128, (32, 64, 64), 24, 4
STEPS = LENGTH // 2 ** len(CHANNELS)
Floats = npt.NDArray[np.float32]


def waveforms(rng: np.random.Generator, count: int) -> tuple[Floats, npt.NDArray[np.int64]]:
    """Sines, squares, sawteeth and triangles of any pitch, phase and loudness, and the kind of each."""
    kinds = rng.integers(0, CLASSES, count)
    turns = rng.uniform(2, 9, (count, 1)) * np.arange(LENGTH) / LENGTH + rng.uniform(0, 1, (count, 1))
    saw = 2 * (turns % 1) - 1
    shapes = np.stack([np.sin(2 * np.pi * turns), np.sign(saw), saw, 2 * np.abs(saw) - 1])
    signal = shapes[kinds, np.arange(count)] * rng.uniform(0.5, 1, (count, 1))
    return (signal + rng.normal(0, 0.08, signal.shape)).astype(np.float32), kinds


def make_layers() -> Any:
    convolutions = [torch.nn.Conv1d(a, b, 5, 2) for a, b in zip((1, *CHANNELS), CHANNELS, strict=False)]
    lstm = torch.nn.LSTM(CHANNELS[-1], UNITS, batch_first=True)
    return torch.nn.ModuleList([*convolutions, lstm, torch.nn.Linear(STEPS * UNITS, CLASSES)])


def forward(layers: Any, signal: Floats) -> Any:
    *convolutions, lstm, head = layers
    x = torch.from_numpy(signal)[:, None]
    for convolution in convolutions:
        x = convolution(torch.nn.functional.pad(x, (1, 2))).relu()  # SAME padding at stride 2.
    return head(lstm(x.transpose(1, 2))[0].flatten(1))


def train(layers: Any, rng: np.random.Generator, run: Callable[[Any, Floats], Any], batches: int) -> None:
    optimizer = torch.optim.Adam(layers.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=batches)
    for _ in range(batches):
        signal, kinds = waveforms(rng, 64)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(run(layers, signal), torch.from_numpy(kinds)).backward()
        optimizer.step()
        schedule.step()


def write_model(layers: Any, path: Path) -> None:
    *convolutions, lstm, head = layers
    model = builder.Model()
    g = model.main

    def weights(name: str, values: Any) -> Any:
        return g.constant(values.detach().contiguous().numpy(), name=name)

    def reshape(name: str, x: Any, shape: list[int]) -> Any:
        return g.op("RESHAPE", [x, g.constant(shape, np.int32, name=f"{name}/shape")], g.tensor(shape, name=name))

    x = reshape("image", g.input([1, LENGTH], name="signal"), [1, 1, LENGTH, 1])
    for i, convolution in enumerate(convolutions, 1):
        kernel = weights(f"conv{i}/filter", convolution.weight.permute(0, 2, 1)[:, None])
        result = g.tensor([1, 1, LENGTH >> i, convolution.out_channels], name=f"conv{i}")
        options = {"strideW": 2, "strideH": 1, "padding": builder.SAME, "fusedActivationFunction": builder.RELU}
        x = g.op("CONV_2D", [x, kernel, weights(f"conv{i}/bias", convolution.bias)], result, **options)

    def gates(name: str, values: Any) -> list[Any]:
        parts = zip(("input", "forget", "cell", "output"), values.chunk(4), strict=True)
        return [weights(f"lstm/{gate}_{name}", part) for gate, part in parts]

    operands = [reshape("sequence", x, [1, STEPS, CHANNELS[-1]])]
    operands += [*gates("weights", lstm.weight_ih_l0), *gates("recurrent", lstm.weight_hh_l0), None, None, None]
    operands += [*gates("bias", lstm.bias_ih_l0 + lstm.bias_hh_l0), None, None]
    operands += [g.variable([1, UNITS], name=f"lstm/{state}") for state in ("output_state", "cell_state")]
    result = g.tensor([1, STEPS, UNITS], name="lstm")
    x = g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands + [None] * 4, result, fusedActivationFunction=builder.TANH)
    operands = [reshape("features", x, [1, STEPS * UNITS]), weights("head/weights", head.weight)]
    g.output(
        g.op("FULLY_CONNECTED", [*operands, weights("head/bias", head.bias)], g.tensor([1, CLASSES], name="logits"))
    )
    model.signature()
    model.save(path)


def main() -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    layers = make_layers()
    train(layers, rng, forward, 1500)
    write_model(layers, HERE / "model.tflite")
    np.savez(HERE / "calibration.npz", signal=waveforms(rng, 64)[0])
    signal, kinds = waveforms(rng, 128)
    np.savez(HERE / "evaluation.npz", signal=signal)
    np.save(HERE / "labels.npy", kinds)
    print(f"accuracy on the evaluation samples: {np.mean(forward(layers, signal).argmax(1).numpy() == kinds):.1%}")


if __name__ == "__main__":
    main()
