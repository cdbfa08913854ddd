"""Samples in every form that users have give the statistics of clean ones; wrong ones get a helpful error."""

import io
import json
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from support.networks import passing_model

RNG = np.random.default_rng(0)


def test_every_type_order_and_layout_gives_the_same_values(calibrate, tmp_path):
    values = RNG.integers(0, 100, (5, 1, 2, 3, 4))
    forms = {np.dtype(code).name: values.astype(code) for code in "bhiqBHIQed"}
    forms |= {f"big_{code}": values.astype(f">{code}") for code in ("i2", "u4", "i8", "f2", "f4", "f8")}
    forms |= {
        "fortran": np.asfortranarray(values, np.float32),
        "no_batch": values[:, 0].astype(np.float32),
        "all_at_once": np.asfortranarray(values[:, 0], ">f8"),
    }
    inputs = {f"{name}_to_{np.dtype(t).name}": ((1, 2, 3, 4), t) for name in forms for t in (np.float32, np.int32)}
    data = {name: forms[name.split("_to_")[0]] for name in inputs}
    clean = {name: values.astype(dtype) for name, (_, dtype) in inputs.items()}
    inputs["flag"], data["flag"], clean["flag"] = ((1, 2, 3, 4), np.bool_), values % 2, values % 2 == 1
    model = passing_model(tmp_path / "m.tflite", inputs)
    expected = calibrate(model, clean)
    np.savez_compressed(tmp_path / "mixed.npz", **data, paths=np.array(["a.jpg"] * 5))
    assert calibrate(model, tmp_path / "mixed.npz") == expected
    assert calibrate(model, clean | {"flag": ~clean["flag"]}) != expected


def save_zip64(path, monkeypatch, **arrays):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        np.savez(path, **arrays)
    assert b"PK\x06\x06" in path.read_bytes()


def test_every_container_gives_the_same_values(calibrate, tmp_path, monkeypatch):
    model = passing_model(tmp_path / "m.tflite", {"x": ((1, 3, 4), np.float32)})
    values = RNG.standard_normal((6, 1, 3, 4), np.float32)
    save_zip64(tmp_path / "zip64.npz", monkeypatch, arr_0=values)
    with open(tmp_path / "version3.npy", "wb") as file:
        np.lib.format.write_array(file, values, version=(3, 0))
    folder = tmp_path / "folder"
    (folder / "more").mkdir(parents=True)
    np.save(folder / "one.npy", values[0])
    np.save(folder / "without_batch.npy", np.asfortranarray(values[1, 0]))
    np.savez(folder / "one.npz", x=values[2])
    np.savez_compressed(folder / "more" / "stack.npz", x=values[3:])
    (folder / "._one.npy").write_bytes(b"left by macOS")
    (folder / "README.txt").write_text("not a sample")
    expected = calibrate(model, {"x": values})
    for name in ("zip64.npz", "version3.npy", "folder"):
        assert calibrate(model, tmp_path / name) == expected, name


def test_a_folder_may_hold_one_file_for_each_input(calibrate, tmp_path):
    model = passing_model(tmp_path / "m.tflite", {"ids": ((1, -1), np.int32), "mask": ((1, -1), np.int32)})
    data = {"ids": RNG.integers(0, 9, (4, 7)), "mask": RNG.integers(0, 2, (4, 7))}
    (tmp_path / "folder").mkdir()
    for name, array in data.items():
        np.save(tmp_path / "folder" / name, array)
    assert calibrate(model, tmp_path / "folder") == calibrate(model, data)


def test_fortran_order_is_gathered_in_several_passes(calibrate, tmp_path):
    model = passing_model(tmp_path / "m.tflite", {"x": ((1, 500, 600), np.float32)})
    values = (np.arange(15 * 500 * 600) % 251).reshape(15, 500, 600)  # As float64, more than one pass gathers.
    fortran = calibrate(model, {"x": np.asfortranarray(values, np.float64)}, "--shard", "0/2")
    assert fortran == calibrate(model, {"x": values.astype(np.float32)}, "--shard", "0/2")


IMAGE = {"image": ((1, 8, 6, 3), np.float32)}
PAIR = {"a": ((1, 2), np.float32), "b": ((1, 2), np.int32)}


@pytest.mark.parametrize(
    ("inputs", "data", "words"),
    [
        (IMAGE, {"image": np.zeros((2, 3, 8, 6))}, ["'image'", "3x8x6", "1x8x6x3", "transpose it to NHWC"]),
        ({"x": ((1, 3, 8, 6), np.float32)}, {"x": np.zeros((2, 1, 8, 6, 3))}, ["transpose it to NCHW"]),
        ({"x": ((1, 8, 6, 1), np.float32)}, {"x": np.zeros((2, 8, 6))}, ["add a last axis"]),
        (IMAGE, {"image": np.zeros((2, 5, 8, 6, 3))}, ["only a model with state"]),
        (IMAGE, {"pixels": np.zeros((2, 8, 6, 3))}, ["found 'pixels' (2x8x6x3)", "takes 'image' (float32 1x8x6x3)"]),
        (IMAGE, {"image": np.zeros((0, 8, 6, 3))}, ["no samples"]),
        (IMAGE, {}, ["found no arrays"]),
        (IMAGE, {"image": np.zeros((2, 8, 6, 3), np.complex64)}, ["'<c8'"]),
        (IMAGE, {"image": np.array([[1], None], object)}, ["pickled"]),
        (PAIR, {"a": np.zeros((2, 2))}, ["no array for the input 'b'"]),
        (PAIR, {"a": np.zeros((2, 2)), "b": np.zeros((3, 2))}, ["'b' has 3 samples, but 'a' has 2"]),
        (PAIR, {"a": np.zeros((2, 2)), "b": np.array([[0, 1], [2, 2.5]])}, ["sample 1", "'b'", "2.5", "int32"]),
        (PAIR, {"a": np.zeros((1, 2)), "b": np.array([[0, 2**31]])}, ["2147483648", "int32"]),
    ],
)
def test_wrong_data_is_explained(calibrate, tmp_path, inputs, data, words):
    error = calibrate(passing_model(tmp_path / "m.tflite", inputs), data, status=1)
    for word in ["data.npz", *words]:
        assert word in error


def archive(compression, content):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", compression) as file:
        file.writestr("image.npy", content)
    return output.getvalue()


def npy(shape, size):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(size)


GOOD = npy((2, 8, 6, 3), 1152)
STORED = archive(zipfile.ZIP_STORED, GOOD)
DAMAGED = {
    "the file is empty": b"",
    "not a NumPy file": b"1,2,3\n",
    "less data than its shape": npy((2**40, 8, 6, 3), 1152),
    "header is damaged": npy((-2, 8, 6, 3), 1152),
    "damaged or cut short": STORED[:-30],
    "checksum": STORED[:600] + b"\1" + STORED[601:],
    "other than deflate": archive(zipfile.ZIP_BZIP2, GOOD),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_files_are_refused(calibrate, tmp_path, cause):
    (tmp_path / "bad.npz").write_bytes(DAMAGED[cause])
    error = calibrate(passing_model(tmp_path / "m.tflite", IMAGE), tmp_path / "bad.npz", status=1)
    assert "bad.npz" in error and cause in error


def test_a_pipe_serves_as_a_file(quantfold, calibrate, tmp_path):
    model = passing_model(tmp_path / "m.tflite", IMAGE)
    command = [quantfold, "calibrate", model, "/dev/stdin", "-o", tmp_path / "piped.json", "--threads", "1"]
    subprocess.run(command, input=STORED, check=True, capture_output=True)
    assert json.loads((tmp_path / "piped.json").read_bytes()) | {"flags": None} == calibrate(
        model, {"image": np.zeros((2, 8, 6, 3))}
    )


def test_pictures_give_the_pixels_that_pillow_gives(calibrate, tmp_path):
    folder = tmp_path / "pictures"
    (folder / "class").mkdir(parents=True)
    picture = Image.fromarray(RNG.integers(0, 256, (8, 6, 4), np.uint8))
    for mode in ("RGBA", "RGB", "P", "L", "LA", "1"):
        picture.convert(mode).save(folder / f"{mode}.png")
    for mode in ("RGB", "P", "L"):
        picture.convert(mode).save(folder / "class" / f"{mode}.bmp")
    for mode in ("RGB", "L", "CMYK"):
        picture.convert(mode).save(folder / "class" / f"{mode}.JPG", progressive=mode == "L")
    paths = [*folder.glob("*.png"), *folder.glob("*/*")]
    pixels = np.stack([Image.open(path).convert("RGBA") for path in paths])[..., :3]
    clean = (pixels - np.array([120, 110, 100.5])) / np.array([255, 58, 2])
    flags = ["--pixel-mean", "120,110,100.5", "--pixel-scale", "1/255,1/58,0.5"]
    nhwc = passing_model(tmp_path / "nhwc.tflite", IMAGE)
    nchw = passing_model(tmp_path / "nchw.tflite", {"image": ((1, 3, 8, 6), np.float32)})
    assert calibrate(nhwc, folder, *flags) == calibrate(nhwc, {"image": clean})
    assert calibrate(nchw, folder, *flags) == calibrate(nchw, {"image": clean.transpose(0, 3, 1, 2)})


def test_pictures_are_stretched_or_cropped(calibrate, tmp_path):
    model = passing_model(tmp_path / "m.tflite", {"x": ((1, 4, 4, 1), np.float32)})
    pixels = np.full((8, 24), 200, np.uint8)
    pixels[:, 8:16] = 50
    (tmp_path / "pictures").mkdir()
    Image.fromarray(pixels).save(tmp_path / "pictures" / "wide.png")
    middle = calibrate(model, {"x": np.full((1, 4, 4, 1), 50)})
    assert calibrate(model, tmp_path / "pictures", "--resize", "crop") == middle
    assert calibrate(model, tmp_path / "pictures") != middle
    assert "24 wide and 8 high" in calibrate(model, tmp_path / "pictures", "--resize", "none", status=1)
    assert "1 channel" in calibrate(model, tmp_path / "pictures", "--pixel-mean", "1,2,3", status=2)


def encoded(kind):
    output = io.BytesIO()
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 64, 3), np.uint8)).save(output, kind)
    return output.getvalue()


def png_claiming(side):
    header = b"IHDR" + struct.pack(">II", side, side) + encoded("PNG")[24:29]
    return encoded("PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded("PNG")[33:]


BAD_PICTURES = {
    "damaged JPEG": encoded("JPEG")[:-500],
    "damaged PNG": encoded("PNG")[:-500],
    "damaged BMP": encoded("BMP")[:-500],
    "limit of": png_claiming(60000),
    "neither a JPEG nor a PNG": encoded("GIF"),
}


@pytest.mark.parametrize("cause", BAD_PICTURES)
def test_damaged_pictures_are_refused(calibrate, tmp_path, cause):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "bad.png").write_bytes(BAD_PICTURES[cause])
    error = calibrate(passing_model(tmp_path / "m.tflite", IMAGE), tmp_path / "pictures", status=1)
    assert "bad.png" in error and cause in error
