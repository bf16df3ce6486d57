"""Detects where one topic ends and the next begins, and titles it, without a model server."""
