"""The examples in the docs run, page by page, against a live Foldline and the scripted model."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from foldline_cli.stack.parts import FOLDLINE

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "docs/client.md", *sorted(ROOT.glob("docs/integrations/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python(foldline, client, model, monkeypatch, page):
    settings = {"FOLDLINE_URL": foldline.url, "OPENAI_BASE_URL": model.url, "ANTHROPIC_BASE_URL": model.root}
    settings |= {"FOLDLINE_API_KEY": "", "OPENAI_API_KEY": "fake", "ANTHROPIC_API_KEY": "fake"}
    for name, value in (settings | {"OPENAI_API_BASE": model.url}).items():
        monkeypatch.setenv(name, value)
    ids = re.findall(r'(?:[sS]ession\(|"thread_id": |conversation_id=)"([^"]+)"', "".join(blocks(page, "python")))
    for id in ids:
        client.session(id).delete()
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    assert ids
    assert all(client.session(id).turns() for id in ids)


def run_shell(foldline, script):
    command = ["bash", "-ec", f'foldline() {{ "$PYTHON" {" ".join(FOLDLINE[1:])} "$@"; }}\n{script}']
    result = subprocess.run(command, env=foldline.env | {"PYTHON": sys.executable}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_curl(foldline):
    (script,) = blocks(ROOT / "docs/integrations/sdks.md", "sh")
    assert run_shell(foldline, script).count("My seat is 14C.") == 2


def test_commands(foldline, client):
    client.session("trip").delete()
    assert "of 1,000 tokens" in run_shell(foldline, "".join(blocks(ROOT / "docs/cli.md", "sh")))
