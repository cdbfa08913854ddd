"""The pages and completion scripts that the build makes from the descriptors."""

import re
import subprocess

import pytest


@pytest.mark.parametrize("page", ["commands.md", "passes.md", "targets.md"])
def test_page_is_current(root, build, page):
    is_current = (root / "docs" / page).read_text() == (build / "reference" / page).read_text()
    assert is_current, f"docs/{page} is out of date: run `cmake --build build --target docs`"


def test_man_page_renders_every_flag(build, quantfold):
    command = ["groff", "-man", "-Tascii", "-P-cbou", "-ww", build / "reference" / "quantfold.1"]
    page = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not page.stderr
    commands = re.findall(r"^  (\S+)", quantfold("--help").stdout, re.MULTILINE)
    assert "quantize" in commands
    for name in commands:
        section = re.search(rf"^   quantfold {name} .*?(?=^ {{0,3}}\S)", page.stdout, re.MULTILINE | re.DOTALL)[0]
        for flag in re.findall(r"^  (?:-\w, )?(--\S+)", quantfold(name, "--help").stdout, re.MULTILINE):
            assert flag in section


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("qu", ["quantize"]),
        ("quantize m.tflite --ski", ["--skip", "--skip-op"]),
        ("quantize --scheme int", ["int8", "int16x8", "int8x4"]),
        ("quantize --io-type = u", ["uint8"]),
        ("calibrate --sh", ["--shard"]),
        ("inspect --sh", []),
        ("quantize mod", []),
    ],
)
def test_bash_completion(build, line, offers):
    script = """source "$0"; COMP_WORDS=(quantfold "$@"); COMP_CWORD=$#
                _quantfold quantfold "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, build / "reference" / "quantfold.bash", *line.split()]
    assert sorted(subprocess.check_output(command, text=True).split()) == sorted(offers)
