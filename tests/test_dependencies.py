"""The server declares every package that it imports."""

import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from tests.imports import imported_packages

ROOT = Path(__file__).parents[1]
FOLDERS = ("api", "cli", "core", "migrations", "worker")


def normalized(name):
    return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")


def test_every_import_is_a_declared_dependency():
    declared = set(map(normalized, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
    providers = packages_distributions()
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")]
    outside = {name for name in imported_packages(files) if not name.startswith("foldline_")}
    assert [name for name in sorted(outside) if declared.isdisjoint(map(normalized, providers[name]))] == []
