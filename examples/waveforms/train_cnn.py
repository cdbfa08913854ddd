"""Trains cnn.tflite: the example's task in a small MobileNet, which has no state and so runs on every target.

python examples/waveforms/train_cnn.py      (needs what train.py needs)
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from train import CLASSES, HERE, LENGTH, Floats, builder, train

WIDTH, TAPS, BLOCKS = 64, 17, 2


def make_layers() -> Any:
    layers = [torch.nn.Conv1d(1, WIDTH, 5, 2)]
    for _ in range(BLOCKS):
        layers += [torch.nn.Conv1d(WIDTH, WIDTH, TAPS, 2, groups=WIDTH), torch.nn.Conv1d(WIDTH, WIDTH, 1)]
    return torch.nn.ModuleList([*layers, torch.nn.Linear(WIDTH, CLASSES)])


def forward(layers: Any, signal: Floats) -> Any:
    *convolutions, head = layers
    x = torch.from_numpy(signal)[:, None]
    for convolution in convolutions:
        padding = convolution.kernel_size[0] - convolution.stride[0]  # SAME.
        x = convolution(torch.nn.functional.pad(x, (padding // 2, padding - padding // 2))).relu()
    return head(x.mean(2))


def write_model(layers: Any, path: Path) -> None:
    *convolutions, head = layers
    model = builder.Model()
    g, length = model.main, LENGTH

    def weights(name: str, values: Any) -> Any:
        return g.constant(values.detach().contiguous().numpy(), name=name)

    shape = [1, 1, length, 1]
    operands = [g.input([1, length], name="signal"), g.constant(shape, np.int32, name="image/shape")]
    x = g.op("RESHAPE", operands, g.tensor(shape, name="image"))
    for i, layer in enumerate(convolutions, 1):
        length //= layer.stride[0]
        is_depthwise = layer.groups > 1
        kernel = layer.weight.permute(*((1, 2, 0) if is_depthwise else (0, 2, 1)))[:, None]
        operands = [x, weights(f"conv{i}/filter", kernel), weights(f"conv{i}/bias", layer.bias)]
        options = {"strideW": layer.stride[0], "strideH": 1, "fusedActivationFunction": builder.RELU}
        op, more = ("DEPTHWISE_CONV_2D", {"depthMultiplier": 1}) if is_depthwise else ("CONV_2D", {})
        x = g.op(op, operands, g.tensor([1, 1, length, WIDTH], name=f"conv{i}"), **options, **more)
    x = g.op("MEAN", [x, g.constant([1, 2], np.int32, name="pool/axes")], g.tensor([1, WIDTH], name="pool"))
    operands = [x, weights("head/weights", head.weight), weights("head/bias", head.bias)]
    g.output(g.op("FULLY_CONNECTED", operands, g.tensor([1, CLASSES], name="logits")))
    model.signature()
    model.save(path)


def main() -> None:
    torch.manual_seed(0)
    layers = make_layers()
    train(layers, np.random.default_rng(1), forward, 600)
    write_model(layers, HERE / "cnn.tflite")
    guesses = forward(layers, np.load(HERE / "evaluation.npz")["signal"]).argmax(1).numpy()
    print(f"accuracy on the evaluation samples: {np.mean(guesses == np.load(HERE / 'labels.npy')):.1%}")


if __name__ == "__main__":
    main()
