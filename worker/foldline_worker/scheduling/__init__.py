"""Deciding when each job is due, and how much one step takes on."""
