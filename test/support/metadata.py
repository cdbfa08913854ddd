"""Writes TFLITE_METADATA, the flatbuffer in which a model describes its inputs and outputs."""

import flatbuffers
import numpy as np

CONTENTS = [None, "features", "image", "boxes", "audio"]


def _table(out, fields):
    """`fields` maps a slot to an offset, or to a byte in a tuple."""
    out.StartObject(max(fields, default=-1) + 1)
    for slot, value in fields.items():
        if isinstance(value, tuple):
            out.PrependUint8Slot(slot, value[0], 0)
        else:
            out.PrependUOffsetTRelativeSlot(slot, value, 0)
    return out.EndObject()


def _tables(out, tables):
    out.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        out.PrependUOffsetTRelative(table)
    return out.EndVector()


def _port(out, name="", content=None, mean=None, std=None, labels=False):
    fields = {0: out.CreateString(name), 20: out.CreateString("a field of some later version")}
    if content:
        fields[3] = _table(out, {0: (CONTENTS.index(content),), 1: _table(out, {})})
    if mean is not None:
        numbers = {slot: out.CreateNumpyVector(np.array(v, np.float32, ndmin=1)) for slot, v in enumerate((mean, std))}
        fields[4] = _tables(out, [_table(out, {0: (1,), 1: _table(out, numbers)})])
    if labels:
        fields[6] = _tables(out, [_table(out, {0: out.CreateString("labels.txt"), 2: (2,)})])
    return _table(out, fields)


def describe(model, inputs=(), outputs=()):
    """Gives a builder.Model its metadata. Each port is a dict of `_port`'s keywords."""
    out = flatbuffers.Builder(256)
    sides = {slot: _tables(out, [_port(out, **port) for port in ports]) for slot, ports in ((2, inputs), (3, outputs))}
    out.Finish(_table(out, {3: _tables(out, [_table(out, sides)])}), b"M001")
    model.metadata("TFLITE_METADATA", bytes(out.Output()))
    return model
