"""Turns samples in Python into the files that the commands read.

An iterable is read once, and a few megabytes of it are held at a time. The commands go over their samples several
times, and must see the same ones each time, which a generator that shuffles or augments would not give them.
"""

import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._job import Error, File, Job, PathName, open_job

Data = File | Mapping[str, Any] | Iterable[Any] | Callable[[], Iterable[Any]]
Arrays = dict[str, NDArray[Any]]

_FILE_BYTES = 1 << 22
_FILE_SAMPLES = 4096
_NAMELESS = "arr_0"


def _is_table(value: Any) -> bool:
    """As pandas, Polars and Arrow have. A loop over one gives its columns or their names, not its rows."""
    return hasattr(value, "columns") and hasattr(value, "__array__")


def to_array(value: Any, name: str) -> NDArray[Any]:
    """Takes the tensors and tables of other libraries too, and nested lists."""
    array = np.asarray(value)
    if array.dtype.kind == "O" and _is_table(value):  # Its columns differ in type.
        if strays := [cell for cell in array.flat if not isinstance(cell, Real | np.bool_)][:1]:
            raise TypeError(f"{name}: the table holds {strays[0]!r}; give only the columns that the model takes")
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name}: takes arrays of real numbers, not {type(value).__name__} of {array.dtype}")
    return array


def to_labels(labels: Any) -> NDArray[Any]:
    if isinstance(labels, Mapping):
        raise TypeError("labels: takes the classes in the order of the samples, not a dict")
    return to_array(labels if hasattr(labels, "__array__") else list(labels), "labels")


def _column(value: Any, name: str) -> NDArray[Any]:
    """An .npz may hold strings too, which no input reads."""
    array = np.asarray(value)
    return array if array.dtype.kind in "SU" else to_array(array, name)


def _save(path: Path, arrays: Arrays) -> None:
    """`np.savez` keeps some names, such as "file", for itself."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


class _Inputs:
    """What a model takes. A bundle has no inputs here, since it takes one nameless array of tokens."""

    def __init__(self, model: PathName | None) -> None:
        with open_job("inspect", {"model": model}) as job:
            job.run()
            signatures = job.report.get("signatures", [])
        self.names: list[str] = []  # Of the only signature, in the order of its subgraph.
        self.shapes: dict[str, list[int]] = {}
        for signature in signatures:
            inputs = sorted(signature["inputs"], key=lambda entry: entry["position"])
            self.shapes |= {f"{signature['name']}/{entry['name']}": entry["shape"] for entry in inputs}
            self.shapes |= {entry["name"]: entry["shape"] for entry in inputs}
            self.names = [entry["name"] for entry in inputs] if len(signatures) == 1 else []

    def name(self, item: Any, where: str) -> Arrays:
        """Gives each array of an item the name that it would have in an .npz."""
        if isinstance(item, Mapping):
            # A data set's records may hold more than the inputs, and not only numbers.
            keys = self.names if self.names and all(name in item for name in self.names) else item
            return {str(key): to_array(item[key], where) for key in keys}
        is_list = isinstance(item, list | tuple)
        if is_list and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], Mapping):
            return {f"{item[0]}/{key}": array for key, array in self.name(item[1], where).items()}
        is_numbers = is_list and len(item) != len(self.names) and all(isinstance(value, int | float) for value in item)
        values = item if is_list and not is_numbers else [item]
        names = self.names or [_NAMELESS]
        if len(values) != len(names):
            wanted = ", ".join(f"'{name}'" for name in self.names) or "a dict, or a signature's name and a dict"
            raise Error(f"{where}: has {len(values)} array{'s' * (len(values) != 1)}, but the model takes {wanted}")
        return {name: to_array(value, where) for name, value in zip(names, values, strict=True)}

    def name_columns(self, table: Any, where: str) -> Arrays:
        """A row is a sample. Columns that are named after the inputs go to those."""
        columns = list(getattr(table, "column_names", table.columns))
        if not self.names or not all(name in columns for name in self.names):
            return {_NAMELESS: to_array(table, where)}
        arrays = {name: to_array(np.asarray(table[name]).tolist(), f"{where}, '{name}'") for name in self.names}
        return {name: a.reshape(-1, *[1] * len(self.shapes[name])) if a.ndim == 1 else a for name, a in arrays.items()}

    def split(self, arrays: Arrays) -> list[Arrays]:
        """A batch for a model whose batch size is fixed at 1 is that many samples."""
        sizes = set()
        for name, array in arrays.items():
            shape = self.shapes.get(name)
            if shape is not None:
                sizes.add(len(array) if shape[:1] == [1] and array.ndim == len(shape) else 1)
        if len(sizes) != 1 or sizes == {1}:
            return [arrays]
        used = {name: array for name, array in arrays.items() if name in self.shapes}
        return [{name: array[row : row + 1] for name, array in used.items()} for row in range(sizes.pop())]


def _samples(items: Iterable[Any], inputs: _Inputs, name: str) -> Iterator[Arrays]:
    for number, item in enumerate(items):
        yield from inputs.split(inputs.name(item, f"{name}, item {number}"))


def _groups(samples: Iterable[Arrays]) -> Iterator[list[Arrays]]:
    """Runs of samples that can be stacked into one file."""
    group: list[Arrays] = []
    layout = None
    for sample in samples:
        previous, layout = layout, {name: (array.dtype, array.shape) for name, array in sample.items()}
        size = sum(array.nbytes for array in sample.values())
        if group and (layout != previous or len(group) >= _FILE_SAMPLES or len(group) * size >= _FILE_BYTES):
            yield group
            group = []
        # A generator may fill the same array again.
        group.append({name: array.copy() for name, array in sample.items()})
    if group:
        yield group


def _write_folder(folder: Path, samples: Iterable[Arrays]) -> None:
    """Each file is named after the number of its first sample, which keeps their order and lets messages give it."""
    folder.mkdir()
    count = 0
    for group in _groups(samples):
        _save(folder / f"{count:012}.npz", {name: np.stack([sample[name] for sample in group]) for name in group[0]})
        count += len(group)
    if not count:
        raise Error(f"{folder.name}: there are no samples; a generator can be read only once")


def _inputs_of(job: Job, model: PathName | None) -> _Inputs:
    try:
        return _Inputs(model)
    except Error as error:
        raise Error(job.tidy(str(error))) from None


def set_samples(job: Job, name: str, given: Data | None, model: PathName | None) -> None:
    data: Any = given() if callable(given) else given
    if data is None or isinstance(data, str | os.PathLike | bytes | bytearray | memoryview):
        job.set_file(name, data)
    elif isinstance(data, Mapping):
        _save(job.set_scratch(name, ".npz"), {key: _column(value, f"{name}, '{key}'") for key, value in data.items()})
    elif _is_table(data):
        _save(job.set_scratch(name, ".npz"), _inputs_of(job, model).name_columns(data, name))
    elif isinstance(data, np.ndarray) or (hasattr(data, "__array__") and not isinstance(data, Iterable)):
        _save(job.set_scratch(name, ".npz"), {_NAMELESS: to_array(data, name)})
    else:
        _write_folder(job.set_scratch(name), _samples(data, _inputs_of(job, model), name))
