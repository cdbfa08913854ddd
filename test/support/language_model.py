"""A tiny model with prefill and decode signatures and a cache, and a .litertlm bundle around it.

Its one attention head weighs all visible tokens alike, so it computes the running mean of their embeddings.
"""

import struct
import zlib

import flatbuffers
import numpy as np

from support import builder

VOCABULARY, WIDTH, CACHE = 64, 32, 48
EMBEDDINGS, HEAD = np.random.default_rng(0).standard_normal((2, VOCABULARY, WIDTH), np.float32)
MODEL_SECTION, SENTENCEPIECE_SECTION, HUGGING_FACE_SECTION = 3, 4, 6


def running_means(tokens):
    return EMBEDDINGS[tokens].cumsum(-2) / np.arange(1, tokens.shape[-1] + 1)[:, None]


def _add_signature(g, name, length):
    tokens, positions = g.input([1, length], np.int32, name="tokens"), g.input([length], np.int32, name="input_pos")
    mask, cache = g.input([length, CACHE], name="mask"), g.input([CACHE, WIDTH], name="kv_cache")
    zero, one = (g.constant([n], np.int32) for n in (0, 1))
    ids = g.op("RESHAPE", [tokens, g.constant([length], np.int32)], g.tensor([length], np.int32))
    rows = g.op("EMBEDDING_LOOKUP", [ids, g.constant(EMBEDDINGS)], g.tensor([length, WIDTH]))
    first = g.op("SLICE", [positions, zero, one], g.tensor([1], np.int32))
    corner = g.op("CONCATENATION", [first, zero], g.tensor([2], np.int32))
    cache = g.op("DYNAMIC_UPDATE_SLICE", [cache, rows, corner], g.tensor([CACHE, WIDTH]))
    shares = g.op("SOFTMAX", [mask], g.tensor([length, CACHE]), beta=1.0)
    mean = g.op("BATCH_MATMUL", [shares, cache], g.tensor([length, WIDTH]))
    outputs = {"kv_cache": cache}
    if name == "decode":
        outputs["logits"] = g.op("FULLY_CONNECTED", [mean, g.constant(HEAD), None], g.tensor([1, VOCABULARY]))
    g.output(*outputs.values())
    g.model.signature(name, g, outputs=outputs)
    return g.index, mean


def build():
    """The model, and the (subgraph, index) of the running mean in prefill, which takes 8 tokens, and in decode."""
    model = builder.Model()
    return model, _add_signature(model.main, "prefill_8", 8), _add_signature(model.subgraph("decode"), "decode", 1)


def hugging_face_section(tokenizer_json):
    return HUGGING_FACE_SECTION, struct.pack("<Q", len(tokenizer_json)) + zlib.compress(tokenizer_json)


def bundle(model, *sections):
    """The bytes of a bundle with these (kind, bytes) sections and then the model."""
    header, body, entries = flatbuffers.Builder(), b"", []
    for kind, content in (*sections, (MODEL_SECTION, builder.content(model))):
        body += bytes(-len(body) % 16384)
        header.StartObject(4)
        header.PrependUint64Slot(1, 16384 + len(body), 0)
        header.PrependUint64Slot(2, 16384 + len(body) + len(content), 0)
        header.PrependUint8Slot(3, kind, 0)
        entries.append(header.EndObject())
        body += content
    header.StartVector(4, len(entries), 4)
    for entry in reversed(entries):
        header.PrependUOffsetTRelative(entry)
    child = header.EndVector()
    for slot in (0, 1):  # The list of sections, then the root.
        header.StartObject(2)
        header.PrependUOffsetTRelativeSlot(slot, child, 0)
        child = header.EndObject()
    header.Finish(child)
    start = b"LITERTLM" + struct.pack("<4IQ", 1, 0, 0, 0, 32 + len(header.Output())) + header.Output()
    return start.ljust(16384, b"\0") + body
