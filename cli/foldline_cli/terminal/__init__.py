"""Printing to a terminal."""
