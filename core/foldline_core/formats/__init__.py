"""Providers' messages in and out, around the one typed view."""

from foldline_core.formats.crossing import Written
from foldline_core.formats.dialects import read, write
from foldline_core.formats.editing import edit
from foldline_core.formats.validation import read_system, validate

__all__ = ["Written", "edit", "read", "read_system", "validate", "write"]
