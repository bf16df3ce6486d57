"""Assembling a context from a memory and turns. Nothing here does I/O."""
