"""What one API process holds open: connections, caches and background threads."""
