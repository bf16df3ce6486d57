"""The client stands alone."""

import tomllib
from pathlib import Path
from typing import get_args

from foldline import types
from foldline_core.messages import view
from tests.imports import imported_packages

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
    outside = imported_packages(file for file in ROOT.glob("client/foldline/*.py") if file.name not in ADAPTERS)
    assert outside == {need.partition(">")[0] for need in project(ROOT / "client")["dependencies"]}


def test_the_client_lists_the_same_formats_as_the_server():
    assert set(get_args(types.Format)) == set(get_args(view.Format))
