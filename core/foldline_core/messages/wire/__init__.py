"""Pieces of JSON handling that several formats share."""
