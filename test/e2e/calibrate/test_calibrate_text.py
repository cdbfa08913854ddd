"""A language model calibrates on token ids or text: positions, mask and caches are filled in."""

import io
import json

import numpy as np
import pytest

from support import language_model
from support.language_model import running_means
from support.statistics_file import assert_describes, read

MODEL, IN_PREFILL, IN_DECODE = language_model.build()
IDS = np.random.default_rng(1).integers(1, language_model.VOCABULARY, 200)
THREE_WINDOWS = ("--windows", 3, "--window-tokens", 24)


@pytest.fixture
def measure(quantfold, tmp_path):
    def run(data, *flags, sections=(), status=0):
        bundle, path = tmp_path / "chat.litertlm", tmp_path / ("text.txt" if isinstance(data, str) else "ids.npy")
        bundle.write_bytes(language_model.bundle(MODEL, *sections))
        path.write_text(data, errors="surrogateescape") if isinstance(data, str) else np.save(path, data)
        done = quantfold(
            "calibrate", bundle, path, "-o", tmp_path / "stats.json", "--threads", 1, *flags, status=status
        )
        return done.stderr if status else read(tmp_path / "stats.json")

    return run


def spread(ids, length):
    return np.array([ids[start : start + length] for start in np.arange(3) * (len(ids) // 3)])


def test_prefill_sees_all_it_fits_and_decode_the_rest_and_every_eighth(measure):
    windows = IDS[:54].reshape(3, 18)
    tensors, means = measure(windows), running_means(windows)
    assert_describes(tensors[IN_PREFILL], means[:, :16])
    assert_describes(tensors[IN_DECODE], means[:, [16, 17, 7, 15]])


def test_a_long_list_of_ids_is_cut_into_windows(measure):
    assert_describes(measure(IDS, *THREE_WINDOWS)[IN_PREFILL], running_means(spread(IDS, 24)))


def test_text_is_split_by_a_hugging_face_tokenizer(measure):
    pytest.importorskip("tokenizers")
    vocabulary = {f"wörd{i}": i for i in range(language_model.VOCABULARY)}
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "wörd0"},
    }
    section = language_model.hugging_face_section(json.dumps(tokenizer).encode())
    tensors = measure(" ".join(f"wörd{i}" for i in IDS), *THREE_WINDOWS, sections=[section])
    assert_describes(tensors[IN_PREFILL], running_means(spread(IDS, 24)))


def test_a_long_text_is_cut_between_characters_and_its_lines_end_alike(measure):
    pytest.importorskip("tokenizers")
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "CharDelimiterSplit", "delimiter": "\n"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "語" * 333: 1}, "unk_token": "?"},
    }
    section = language_model.hugging_face_section(json.dumps(tokenizer).encode())
    tensors = measure(
        "\ufeff" + ("語" * 333 + "\r\n") * 4500, "--windows", 1, "--window-tokens", 24, sections=[section]
    )
    assert_describes(tensors[IN_PREFILL], running_means(np.ones((1, 24), int)))


def test_text_is_split_by_sentencepiece_and_each_window_gets_its_start_token(measure):
    sentencepiece = pytest.importorskip("sentencepiece")
    lines, proto = [" ".join(f"w{i}" for i in line) for line in IDS.reshape(10, -1)], io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=proto, vocab_size=20, num_threads=1
    )
    tokenizer, text = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue()), "\n".join(lines)
    tensors = measure(text, *THREE_WINDOWS, sections=[(language_model.SENTENCEPIECE_SECTION, proto.getvalue())])
    windows = np.insert(spread(tokenizer.encode(text), 23), 0, tokenizer.bos_id(), axis=1)
    assert_describes(tensors[IN_PREFILL], running_means(windows))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("some words", "no tokenizer"),
        ("in Latin-1:\ncaf\udce9\n", "not UTF-8 text: line 2 has the byte 0xe9"),
        (np.full((2, 8), 64), "token id 64"),
        (np.ones((2, 49), int), "49 tokens, but the model's cache holds 48"),
    ],
)
def test_tokens_that_cannot_be_fed_are_refused(measure, data, message):
    assert message in measure(data, status=1)


def test_arrays_that_are_neither_the_inputs_nor_tokens_get_both_reasons(quantfold, tmp_path):
    model, data = tmp_path / "chat.litertlm", tmp_path / "inputs.npz"
    model.write_bytes(language_model.bundle(MODEL))
    np.savez(data, tokens=np.ones((2, 1, 1), np.int32), position=np.zeros((2, 1), np.int32))
    message = quantfold("calibrate", model, data, "-o", tmp_path / "stats.json", status=1).stderr
    as_inputs, as_tokens = message.split("nor can it be read as token ids")
    assert "input_pos" in as_inputs and "inputs.npz" in as_tokens


def test_a_text_is_not_blamed_for_being_no_array(measure):
    assert "NumPy" not in measure("some words", status=1)
