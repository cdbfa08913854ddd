"""Language models that write their own samples."""

import numpy as np
import pytest

from support import builder, language_model, litert, networks

VOCABULARY, WIDTH, LENGTH, COMMON = 256, 64, 24, 12
FEW = ("--windows", 12, "--window-tokens", LENGTH)


def decoder(*, dtype=np.int32, mask=False, is_causal=True, gives_logits=True):
    """Its text is made of the first few tokens, so samples of random tokens would teach it nothing."""
    model, rng = builder.Model(), np.random.default_rng(0)
    g, rows = model.main, [1, LENGTH, WIDTH]
    table, mixer, head = (np.float32(rng.standard_normal((n, WIDTH))) / 4 for n in (VOCABULARY, WIDTH, VOCABULARY))
    x = g.op("GATHER", [g.constant(table), g.input([1, LENGTH], dtype, name="input_ids")], g.tensor(rows))
    if mask:
        visible = g.op("CAST", [g.input([1, LENGTH], dtype, name="attention_mask")], g.tensor([1, LENGTH]))
        visible = g.op("RESHAPE", [visible, g.constant([1, LENGTH, 1], np.int32)], g.tensor([1, LENGTH, 1]))
        x = g.op("MUL", [x, visible], g.tensor(rows))
    if not is_causal:
        mean = g.op("MEAN", [x, g.constant([1], np.int32)], g.tensor([1, 1, WIDTH]), keepDims=True)
        x = g.op("ADD", [x, mean], g.tensor(rows))
    x = g.op("FULLY_CONNECTED", [x, g.constant(mixer), None], g.tensor(rows), keepNumDims=True)
    if gives_logits:
        bias = g.constant(np.float32(np.where(np.arange(VOCABULARY) < COMMON, 8, 0)))
        x = g.op("FULLY_CONNECTED", [x, g.constant(head), bias], g.tensor([1, LENGTH, VOCABULARY]), keepNumDims=True)
    g.output(x)
    return model


@pytest.fixture
def quantize(quantfold, tmp_path):
    def run(content, *flags, status=0):
        source, result = tmp_path / "model", tmp_path / "out"
        source.write_bytes(builder.content(content))
        run.done = quantfold("quantize", source, "-o", result, "--scheme", "dynamic-int4", *flags, status=status)
        return result.read_bytes() if result.exists() else None

    return run


@pytest.mark.parametrize(("dtype", "mask"), [(np.int32, False), (np.int64, True)])
def test_a_plain_decoder_gains_on_the_text_that_it_would_write(quantize, dtype, mask):
    model = decoder(dtype=dtype, mask=mask)
    feed = [dtype(np.arange(LENGTH)[None] % COMMON), *([np.ones((1, LENGTH), dtype)] if mask else [])]
    plain, calibrated = (
        litert.sqnr(litert.run(model, feed)[0], litert.run(quantize(model, *flags), feed)[0])
        for flags in ((), ("--self-calibrate", *FEW))
    )
    assert calibrated > plain + 2


@pytest.mark.parametrize("is_bundle", [False, True])
def test_the_text_does_not_depend_on_the_threads(quantize, is_bundle):
    model = language_model.bundle(language_model.build()[0]) if is_bundle else decoder()
    first = quantize(model, "--self-calibrate", *FEW, "--threads", 1)
    assert "rounded against the samples" in quantize.done.stdout
    assert first == quantize(model, "--self-calibrate", *FEW, "--threads", 2)
    assert first != quantize(model)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: networks.chain(["a"]), "no row of token ids"),
        (lambda: decoder(gives_logits=False), "no logits"),
        (lambda: decoder(is_causal=False), "encoder"),
    ],
)
def test_other_models_are_refused(quantize, model, cause):
    assert quantize(model(), "--self-calibrate", *FEW, status=1) is None
    assert cause in quantize.done.stderr
