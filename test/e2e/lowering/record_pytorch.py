#!/usr/bin/env python3
"""Records what real PyTorch gives for quantize, channels-last avg_pool2d and dequantize, in pytorch.npz.

Needs torch and numpy. The tests read only the file.
"""

import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import torch

TYPES = {"uint8": torch.quint8, "int8": torch.qint8}
# Image, window and stride, each as (height, width), and LiteRT's name for the padding.
POOLS = [
    ((8, 8), (2, 2), (2, 2), "VALID"),
    ((7, 9), (2, 3), (1, 2), "VALID"),
    ((6, 7), (6, 7), (1, 1), "VALID"),
    ((6, 5), (3, 3), (1, 1), "SAME"),
    ((7, 6), (3, 6), (2, 2), "SAME"),
    ((3, 4), (7, 9), (1, 1), "SAME"),
]
CHANNELS = 35  # More than a vector holds, so that PyTorch's vector body and its tail both run.


def nchw(array):
    return torch.from_numpy(array).permute(0, 3, 1, 2)  # Its memory stays channels-last.


def nhwc(tensor):
    return (tensor.int_repr() if tensor.is_quantized else tensor).permute(0, 2, 3, 1).numpy()


def from_integers(array, scale, zero_point):
    return torch._make_per_tensor_quantized_tensor(torch.from_numpy(array), scale, zero_point).permute(0, 3, 1, 2)


def average(x, window, stride, padding, count_include_pad):
    pads = [0, 0]
    if padding == "SAME":
        totals = [(size - 1) // s * s + k - size for size, k, s in zip(x.shape[2:], window, stride, strict=True)]
        assert all(total % 2 == 0 for total in totals), "PyTorch pads both sides alike"
        pads = [total // 2 for total in totals]
    return torch.nn.functional.avg_pool2d(x, window, stride, pads, count_include_pad=count_include_pad)


def random_format(rng, dtype):
    zero_point = np.iinfo(dtype).min + 1 + 2 * int(rng.integers(40, 90))  # When it is odd, ties tell where it is added.
    return {"dtype": dtype, "scale": float(np.float32(rng.uniform(0.02, 0.08))), "zero_point": zero_point}


def pools(rng):
    for dtype, (image, *geometry) in itertools.product(TYPES, POOLS):
        form, limits = random_format(rng, dtype), np.iinfo(dtype)
        x = rng.integers(limits.min, limits.max, (1, *image, CHANNELS), dtype, endpoint=True)
        x[..., 0], x[..., 1] = limits.max, limits.min
        quantized = from_integers(x, form["scale"], form["zero_point"])
        for counts in (False, True) if geometry[-1] == "SAME" else (False,):
            case = {**form, "ops": ["pool"], "pool": geometry, "count_include_pad": counts}
            yield case, [x, nhwc(average(quantized, *geometry, counts))]


def chains(rng):
    """Floats at each half step and on both sides of it, through all three ops."""
    geometry = (2, 2), (2, 2), "VALID"
    for dtype in TYPES:
        form = random_format(rng, dtype)
        ties = ((np.arange(-200, 200) + 0.5) * form["scale"]).astype(np.float32)
        near = np.stack([np.nextafter(ties, np.float32(-99)), ties, np.nextafter(ties, np.float32(99))])
        x = rng.permutation(near.ravel()).reshape(1, 4, 4, 75)
        quantized = torch.quantize_per_tensor(nchw(x), form["scale"], form["zero_point"], TYPES[dtype])
        pooled = average(quantized, *geometry, False)
        case = {**form, "ops": ["quantize", "pool", "dequantize"], "pool": geometry, "count_include_pad": False}
        yield case, [x, nhwc(quantized), nhwc(pooled), nhwc(pooled.dequantize())]


def per_channel(rng):
    for dtype in TYPES:
        forms = [random_format(rng, dtype) for _ in range(3)]
        scales, zero_points = ([form[key] for form in forms] for key in ("scale", "zero_point"))
        x = np.outer(scales, np.arange(-150, 150) + 0.5).astype(np.float32)
        parameters = torch.tensor(scales, dtype=torch.float64), torch.tensor(zero_points)
        quantized = torch.quantize_per_channel(torch.from_numpy(x), *parameters, 0, TYPES[dtype])
        case = {"dtype": dtype, "scale": scales, "zero_point": zero_points, "count_include_pad": False}
        yield (
            {**case, "ops": ["quantize", "dequantize"]},
            [x, quantized.int_repr().numpy(), quantized.dequantize().numpy()],
        )


def survey_digests():
    """Of the pools that the docs count differences on, which are too large to store."""
    image = np.random.RandomState(0).randint(0, 256, (1, 224, 224, 64), np.uint8)
    pooled = {k: nhwc(average(from_integers(image, 1.0, 0), (k, k), (k, k), "VALID", False)) for k in (2, 3, 4, 7)}
    return {k: hashlib.sha256(array.tobytes()).hexdigest() for k, array in pooled.items()}


def main():
    torch.backends.quantized.engine = "x86"
    rng = np.random.default_rng(0)
    cases, arrays = zip(*pools(rng), *chains(rng), *per_channel(rng), strict=True)
    index = {"torch": torch.__version__, "cases": cases, "survey": survey_digests()}
    named = {f"case{i}_{step}": array for i, steps in enumerate(arrays) for step, array in enumerate(steps)}
    np.savez_compressed(Path(__file__).with_name("pytorch.npz"), index=json.dumps(index), **named)


if __name__ == "__main__":
    main()
