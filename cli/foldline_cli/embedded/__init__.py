"""Postgres and Redis, installed and run for whoever has neither."""
