"""The client stands alone."""

import ast
import sys
import tomllib
from pathlib import Path
from typing import get_args

from foldline import types
from foldline_core.messages import view

ROOT = Path(__file__).parents[2]
ADAPTERS = {"langchain.py", "openai_agents.py", "pydantic_ai.py", "_pydantic_turns.py"}


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_both_distributions_agree():
    whole, alone = project(ROOT), project(ROOT / "client")
    for field in ("version", "requires-python", "optional-dependencies"):
        assert alone[field] == whole[field]
    assert set(alone["dependencies"]) <= set(whole["dependencies"])


def test_it_imports_only_what_it_declares():
    imported = set()
    for file in ROOT.glob("client/foldline/*.py"):
        for node in () if file.name in ADAPTERS else ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"foldline"}
    assert outside == {need.partition(">")[0] for need in project(ROOT / "client")["dependencies"]}


def test_the_client_lists_the_same_formats_as_the_server():
    assert set(get_args(types.Format)) == set(get_args(view.Format))
