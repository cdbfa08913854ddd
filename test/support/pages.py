"""Opens a command's page in a browser."""

import html
import json
import re
import shutil
import subprocess

import pytest

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is absent")


def visit(page, script):
    """Runs a script that uses the page as a reader would, and returns what it leaves in `seen`."""
    report = 'document.body.replaceChildren(make("pre", {}, JSON.stringify(seen)));'
    page.write_text(page.read_text().replace("</body>", f"<script>{script}\n{report}</script></body>"))
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = [*browser, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom", page.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", document)[1]))
