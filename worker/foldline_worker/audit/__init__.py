"""Holds a memory against the raw turns, and repairs what has drifted."""
