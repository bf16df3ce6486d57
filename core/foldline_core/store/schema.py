"""Every table, for comparing the declared schema with the migrated one. Each module of tables is imported here."""

from foldline_core.store.tables import metadata

__all__ = ["metadata"]
