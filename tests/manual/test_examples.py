"""Every example in the manual runs, page by page, on a new Foldline, and prints what its page says."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from foldline_cli.stack.binaries import install
from foldline_core.profiles import load_profiles
from tests.client.agent_model import AgentModel
from tests.client.conftest import NO_TELEMETRY
from tests.fake_model import FakeModel
from tests.manual.pages import PAGES, ROOT, examples
from tests.stack import PATIENCE_SECONDS, eventually

MANUAL_URL = "http://127.0.0.1:8750"
PROGRAMS = Path(sys.executable).parent

# Blocks that start with one of these would install, start or measure a whole Foldline, and are checked elsewhere.
CHECKED_ELSEWHERE = (
    "uv run foldline up",  # tests/cli/test_up.py
    "uv run foldline run",  # tests/proxy/test_run.py
    "pip install './client",  # tests/client/test_packaging.py
    "docker compose up",  # .ci/run validates the file.
    "uv run python -m bench",  # Speed is measured, not tested.
)


class Reader:
    """Follows one page in a folder of its own. Python names and exported variables last from block to block."""

    def __init__(self, stack, folder, monkeypatch, capsys):
        self.stack, self.folder, self.monkeypatch, self.capsys = stack, folder, monkeypatch, capsys
        self.names = {"__name__": "__main__"}

    def python(self, code):
        eventually(self._is_idle)
        exec(compile(code.replace(MANUAL_URL, self.stack.url), "example", "exec"), self.names)
        return self.capsys.readouterr().out

    def sh(self, code):
        # A person takes a while between commands, during which the workers catch up.
        eventually(self._is_idle)
        script = f"{code.replace(MANUAL_URL, self.stack.url)}\nenv -0 >.exported"
        done = subprocess.run(
            ["bash", "-ec", script], cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        assert done.returncode == 0, done.stdout + done.stderr
        for name, value in re.findall(r"(FOLDLINE_\w+)=([^\0]*)", (self.folder / ".exported").read_text()):
            self.monkeypatch.setenv(name, value)
        return done.stdout

    def toml(self, code):
        (self.folder / "own.toml").write_text(code)
        assert load_profiles(self.folder)["own"].focus in code
        return ""

    def json(self, code):
        (server,) = json.loads(code.replace(MANUAL_URL, self.stack.url))["mcpServers"].values()
        server["command"] = str(PROGRAMS / Path(server["command"]).name)

        async def list_tools():
            async with Client(StdioServerParameters(**server)) as host:
                return (await host.list_tools()).tools

        assert asyncio.run(list_tools())
        return ""

    def _is_idle(self):
        listed = self.stack.http.get("/v1/sessions").json().get("sessions", ())
        bases = self.stack.http.get("/v1/knowledge").json().get("bases", ())
        return not any(each["pending"] for each in (*listed, *bases))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, start_foldline, empty_database_url, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    # The page on models names summarizers. On the other pages, the model plays the agent.
    with FakeModel() if page.name == "models.md" else AgentModel() as model:
        stack = start_foldline(beats=0, FOLDLINE_UPSTREAMS=json.dumps({"openai": model.url.removesuffix("/v1")}))
        env = {
            "PATH": os.pathsep.join([str(PROGRAMS), str(install()), os.environ["PATH"]]),
            "EMPTY_DATABASE_URL": empty_database_url,
            "FOLDLINE_API_KEY": "",
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), model.url),
            "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "fake"),
        }
        for name, value in (stack.env | NO_TELEMETRY | env).items():
            monkeypatch.setenv(name, value)
        reader = Reader(stack, tmp_path, monkeypatch, capsys)
        for language, code, expected in examples(page):
            if language != "ts" and not code.startswith(CHECKED_ELSEWHERE):  # tests/client compiles the TypeScript.
                printed = getattr(reader, language)(code)
                pattern = ".*".join(re.escape(piece.strip()) for piece in expected.split("[…]"))
                assert not expected or re.fullmatch(pattern, printed.strip(), re.DOTALL), printed
