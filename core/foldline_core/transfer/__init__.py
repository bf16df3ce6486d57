"""The file format of an exported session."""
