"""Formats Markdown tables, and puts them between their markers in the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def megabytes(path: Path) -> str:
    return figure(path.stat().st_size / 1e6)


def update(folder: Path, name: str, content: str) -> None:
    """Replaces what lies between `<!-- bench: NAME -->` and `<!-- end -->` in the folder's pages."""
    pattern = re.compile(rf"(<!-- bench: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in folder.glob("*.md"):
        text, found = pattern.subn(lambda match: match[1] + content + match[2], page.read_text())
        if found:
            page.write_text(text)
