"""The manual's commands work and print what it shows, and its links lead somewhere."""

import os
import re
import shutil
import subprocess

import pytest

SEPARATOR = "--- next command ---\n"
# Times vary from run to run, and figures that come from samples vary with the CPU.
UNSTABLE = re.compile(r"\bdB\b|\bms\b|zero point")
NUMBER = r"-?\d[\d.]*(?:e-?\d+)?"


def steps_of(page):
    """Each script of an `sh` block with None, and each command of a `console` block with the output shown."""
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", page.read_text(), re.DOTALL):
        if kind == "sh":
            yield block, None
        else:
            yield from (part.split("\n", 1) for part in re.split(r"(?m)^\$ ", block)[1:])


def matches(shown, printed):
    """In what is shown, `...` stands for any text."""
    lines = [re.split(NUMBER, line) if UNSTABLE.search(line) else [line] for line in shown.splitlines(keepends=True)]
    pattern = "".join(NUMBER.join(map(re.escape, parts)) for parts in lines)
    return re.fullmatch(pattern.replace(re.escape("...\n"), ".*"), printed, re.DOTALL) is not None


@pytest.fixture
def follow(build, tmp_path):
    """Runs a page's steps in one shell. The scripts that install and build have run already."""

    def run(page, folder, path):
        steps = [(re.sub(r"(?m)^scripts/.*", "", script), shown) for script, shown in steps_of(page)]
        if "QF_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text():  # Such a plugin does not load.
            steps = [step for step in steps if "--load-pass-plugin" not in step[0]]
        script = f"\nprintf %s '{SEPARATOR}'\n".join(script for script, _ in steps)
        environment = {**os.environ, "HOME": str(tmp_path), "BUILD": str(build), "PATH": path}
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        for (command, shown), printed in zip(steps, done.stdout.split(SEPARATOR), strict=True):
            assert shown is None or matches(shown, printed), f"{page.name}: `{command}` now prints:\n{printed}"
        outputs = re.findall(r"(?:-o|--html) (\S+)", script)
        assert outputs
        assert all((tmp_path / "waveforms" / output).stat().st_size > 0 for output in outputs)

    return run


def test_the_first_page(root, build, tmp_path, follow):
    """The reader has a checkout and nothing else."""
    checkout = tmp_path / "checkout"
    shutil.copytree(root / "examples/waveforms", checkout / "examples/waveforms")
    (checkout / "build").symlink_to(build)
    follow(root / "docs/first-model.md", checkout, "/usr/bin:/bin")


@pytest.mark.parametrize(
    "page", ["README.md", "docs/accuracy.md", "docs/deploying.md", "docs/c-api.md", "docs/compiling.md"]
)
def test_a_page_that_uses_the_example(root, build, tmp_path, follow, page):
    work = shutil.copytree(root / "examples/waveforms", tmp_path / "waveforms")
    follow(root / page, work, f"{build / 'bin'}:{build / 'venv/bin'}:{os.environ['PATH']}")


def test_only_unstable_figures_may_differ():
    shown = "size 48 kB\n...\nSQNR 46.2 dB\n"
    assert matches(shown, "size 48 kB\nops 8\nSQNR 45.9 dB\n")
    assert not matches(shown, "size 49 kB\nops 8\nSQNR 46.2 dB\n")
    assert not matches(shown, "size 48 kB\nSQNR 46.2 dB\nops 8\n")


def test_the_readme_sets_up_on_its_first_screen(root):
    screen = (root / "README.md").read_text().splitlines()[:25]
    assert [line.split()[0] for line in screen if line.startswith("scripts/")] == ["scripts/demo", "scripts/test"]


def test_the_readme_only_quotes_the_benchmarks(root):
    figure = re.compile(r"(?<![\w.,-])\d+(?:[.,]\d+)*(?!\w)")
    section = (root / "README.md").read_text().split("## Figures")[1].split("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")][2:]
    quoted = set(figure.findall(" ".join(rows)))
    assert quoted
    assert quoted - set(figure.findall((root / "docs/benchmarks.md").read_text())) == set()


def anchors_of(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)}


def test_the_links(root):
    pages = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
    links = [
        (page, (page.parent / path).resolve() if path else page, anchor)
        for page in pages
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text())
    ]
    assert [(page.name, target) for page, target, _ in links if not target.exists()] == []
    assert [(page.name, anchor) for page, target, anchor in links if anchor and anchor not in anchors_of(target)] == []
    assert {target for page, target, _ in links if page == pages[0]} >= set(pages[1:])
