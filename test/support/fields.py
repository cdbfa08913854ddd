"""Compare two .tflite files field by field."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema


def unpack(path: Path) -> Any:
    """The model as objects, with the bytes that lie after the flatbuffer in place of their offsets."""
    raw = path.read_bytes()
    model = schema.ModelT.InitFromPackedBuf(raw, 0)
    for buffer in model.buffers or []:
        if buffer.offset > 1:
            buffer.offset = raw[buffer.offset : buffer.offset + buffer.size]
    for graph in model.subgraphs:
        for op in graph.operators or []:
            if (start := op.largeCustomOptionsOffset) > 1:
                op.largeCustomOptionsOffset = raw[start : start + op.largeCustomOptionsSize]
    return model


def walk(left: Any, right: Any, where: str) -> Iterator[str]:
    if type(left) is not type(right):
        yield f"{where}: {left!r:.80} became {right!r:.80}"
    elif isinstance(left, list) and len(left) == len(right):
        for index, pair in enumerate(zip(left, right, strict=True)):
            yield from walk(*pair, f"{where}[{index}]")
    elif hasattr(left, "__dict__"):
        for name, value in vars(left).items():
            yield from walk(value, getattr(right, name), f"{where}.{name}")
    elif left.tobytes() != right.tobytes() if isinstance(left, np.ndarray) else repr(left) != repr(right):
        yield f"{where}: {left!r:.80} became {right!r:.80}"


def differences(before: Path, after: Path) -> list[str]:
    """Every field that differs. An absent vector differs from an empty one, and indices count."""
    return list(walk(unpack(before), unpack(after), "model"))
