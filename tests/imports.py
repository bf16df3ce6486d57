"""Finds the packages that source files import."""

import ast
import sys


def imported_packages(files):
    """Return the top-level names that the files import, other than the standard library's and the client's."""
    modules = set()
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"foldline"}
