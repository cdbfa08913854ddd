"""The README's commands work, and the docs' links lead somewhere."""

import os
import re
import shutil
import subprocess


def test_the_commands(root, build, tmp_path):
    work = shutil.copytree(root / "examples/waveforms", tmp_path / "waveforms")
    setup, *blocks = re.findall(r"```sh\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    assert re.findall(r"^\S+", setup, re.MULTILINE) == ["scripts/demo", "scripts/test"]
    script = "".join(blocks)
    if "QF_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text():  # Such a plugin does not load.
        script = script[: script.index("mlir-opt-22")]
    environment = {**os.environ, "BUILD": str(build), "PATH": f"{build / 'bin'}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=work, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for output in re.findall(r"(?:-o|--html) (\S+)", script):
        assert (work / output).stat().st_size > 0


def test_the_links(root):
    pages = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
    links = [(page, target) for page in pages for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())]
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
    assert {(root / target).resolve() for page, target in links if page == pages[0]} >= set(pages[1:])
