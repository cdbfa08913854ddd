"""Each label meets its own sample, or the labels are refused."""

import json

import numpy as np
import pytest

from support.networks import passing_model

CLASSES = np.array([2, 0, 1, 1, 0, 2, 2, 1, 0, 0, 1, 2])
SCORES = np.eye(3, dtype=np.float32)[CLASSES]


@pytest.fixture
def accuracy(quantfold, tmp_path):
    """The model gives its input back, so the right labels score 1."""
    model = passing_model(tmp_path / "m.tflite", {"x": ((1, 3), np.float32)})

    def run(labels, names=None, scores=SCORES, status=0):
        data, path = tmp_path / "data", tmp_path / "labels.npy"
        data.mkdir()
        for name, rows in zip(names or ["all"], np.split(scores, len(names or [0])), strict=True):
            (data / name).parent.mkdir(exist_ok=True)
            np.save(data / name, rows)
        path.write_bytes(labels.encode()) if isinstance(labels, str) else np.save(path, labels)
        flags = ["--labels", path, "--layer-samples", 0, "--threads", 1, "--json"]
        done = quantfold("compare", model, model, data, *flags, status=status)
        return done.stderr if status else json.loads(done.stdout)["outputs"][0]["accuracy"]["float"]

    return run


def lines(pattern, order=range(12)):
    return "".join(pattern.format(i=i, row=i + 1, label=CLASSES[i]) for i in order)


NUMBERED = [str(i) for i in range(12)]
RIGHT = {
    "a spreadsheet's column": ("\ufeffTest set\r\n\r\nlabel\r\n" + lines('"{label}"\r\n'), None),
    "pandas": (",0\n" + lines("{i},{label}\n"), None),
    "a printed list": (str(CLASSES.tolist()), None),
    "one-hot text": ("".join(" ".join(f"{x:.1e}" for x in row) + "\n" for row in SCORES), None),
    "file names": ("file;class\n" + lines("val/{i}.npy;{label}\n", range(11, -1, -1)), NUMBERED),
    "named columns": ("Label,path,fold,note\n" + lines('{label},"{i}.npy",0,"a, b"\n'), NUMBERED),
    "file numbers": (lines("{i} {label}\n"), NUMBERED),
    "padded numbers": (CLASSES, [f"{i:02}" for i in range(12)]),
}


@pytest.mark.parametrize("form", RIGHT)
def test_labels_as_people_save_them(accuracy, form):
    assert accuracy(*RIGHT[form]) == 1


def test_numbered_files_in_a_folder_for_each_class_are_not_ambiguous(accuracy):
    names = [f"class{label}/{number}" for label in range(3) for number in (8, 9, 10, 11)]
    assert accuracy(np.sort(CLASSES), names, SCORES[np.argsort(CLASSES)]) == 1


WRONG = {
    "'11.npy' comes before '2.npy' by name": (CLASSES, NUMBERED),
    "a column for each of the 12 samples": (SCORES.T, None),
    "a column for each of the 3 samples": (np.eye(3)[[0, 0, 1]].T, None, SCORES[:3]),
    "no label, or several, for the file '10.npy'": (lines("{i}.npy,{label}\n", range(7)), NUMBERED),
    "not one to a file": (lines("{i}.npy,{label}\n"), None),
    "line 2 is '0.npy,n/a'": ("file,label\n0.npy,n/a\n1.npy,0\n", NUMBERED),
    "line 1 is 'cat'": ("cat\ndog\n" * 6, None),
    "line 3 is '1,2'": ("0\n1\n1,2\n", None),
}


@pytest.mark.parametrize("cause", WRONG)
def test_unclear_labels_are_refused(accuracy, cause):
    assert cause in accuracy(*WRONG[cause], status=1)
