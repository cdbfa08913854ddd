"""Import, then export, loses nothing."""

import importlib.util
import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support import builder, fields, odd_models


@pytest.fixture
def round_trip(quantfold, llvm_bin, tmp_path):
    """Gives the paths before and after. `through` are flags for the stock mlir-opt, and `edit` changes the text."""

    def run(content, through=None, edit=None):
        before, ir, after = tmp_path / "before.tflite", tmp_path / "model.mlir", tmp_path / "after.tflite"
        before.write_bytes(content)
        quantfold("import", before, "-o", ir)
        if edit:
            ir.write_text(edit(ir.read_text()))
        if through is not None:
            command = [llvm_bin / "mlir-opt", "--allow-unregistered-dialect", *through, ir]
            ir.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        quantfold("export", ir, "-o", after)
        return before, after

    return run


def test_the_schema_tables_are_current(root):
    subprocess.run([sys.executable, root / "scripts" / "generate_schema.py", "--check"], check=True)


def test_the_comparison_sees_a_changed_field(round_trip):
    before, after = round_trip(odd_models.dense(8).bytes(), edit=lambda ir: ir.replace('"NONE"', '"RELU"', 1))
    (difference,) = fields.differences(before, after)
    assert "operators[0].builtinOptions.fusedActivationFunction" in difference


@pytest.mark.parametrize("through", [None, [], ["--emit-bytecode"]], ids=["direct", "mlir-opt", "bytecode"])
def test_every_op_with_every_field(root, round_trip, through):
    spec = importlib.util.spec_from_file_location("generate_schema", root / "scripts" / "generate_schema.py")
    generator = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generator)
    assert fields.differences(*round_trip(odd_models.every_op(generator.options_of), through)) == []


@pytest.mark.parametrize("name", odd_models.MODELS)
def test_corners_of_the_format(round_trip, name):
    assert fields.differences(*round_trip(odd_models.MODELS[name](), through=[])) == []


def test_public_models(round_trip, shared):
    paths = sorted(shared.glob("models/*/*.tflite")) + sorted(shared.glob("cases/*/*.tflite"))
    changed = {path: found for path in paths if (found := fields.differences(*round_trip(path.read_bytes())))}
    assert len(paths) > 100
    assert changed == {}


def longer_description(ir):
    return ir.replace("tfl.schema_version", f'tfl.description = "{"x" * 999}", tfl.schema_version')


@pytest.mark.parametrize("edit", [None, longer_description])
def test_an_appended_zip_moves_with_its_offsets(round_trip, edit):
    _, after = round_trip(odd_models.with_zip(odd_models.dense(8)), edit=edit)
    content = after.read_bytes()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert archive.read("labels.txt") == b"cat\ndog\n"
        assert archive.read("vocabulary.txt") == b"a\nb\n"
    # Python makes up for a wrong offset of the directory, which other readers do not.
    assert content[int.from_bytes(content[-6:-2], "little") :].startswith(b"PK\1\2")


@pytest.mark.parametrize("edit", [None, longer_description])
def test_compiled_code_stays_where_its_op_points(round_trip, edit):
    _, after = round_trip(odd_models.with_compiled_code(b"machine code"), edit=edit)
    options = flexbuffers.Loads(builder.read(after).subgraphs[0].operators[0].customOptions.tobytes())
    assert after.read_bytes()[options["bytecode_offset"] :] == b"machine code"


def test_buffers_are_aligned(round_trip):
    _, after = round_trip(odd_models.every_type())
    content = after.read_bytes()
    start = np.frombuffer(content, "u1").ctypes.data
    buffers = [buffer.data for buffer in builder.read(content).buffers if buffer.data is not None]
    assert {len(data) > 4096 for data in buffers} == {True, False}
    assert {(data.ctypes.data - start) % 16 for data in buffers} == {0}
