"""The long-lived state of one API process: connections, caches and background threads."""
