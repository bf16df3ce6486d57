"""The server declares every package that it imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("api", "cli", "core", "migrations", "worker")


def imported_packages():
    for file in (file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def normalized(name):
    return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")


def test_every_import_is_a_declared_dependency():
    declared = set(map(normalized, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
    providers = packages_distributions()
    outside = {name for name in imported_packages() if not name.startswith("foldline")} - sys.stdlib_module_names
    assert [name for name in sorted(outside) if declared.isdisjoint(map(normalized, providers[name]))] == []
