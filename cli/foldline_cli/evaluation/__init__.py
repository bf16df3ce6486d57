"""`foldline eval`, which replays conversations through Foldline and through the usual alternatives."""
