"""Every table, for comparing the declared schema with the migrated one. Each module of tables is imported here."""

from foldline_core.store import audit_tables, key_tables, search_tables, tables, transfer_tables

__all__ = ["audit_tables", "key_tables", "metadata", "search_tables", "transfer_tables"]

metadata = tables.metadata
