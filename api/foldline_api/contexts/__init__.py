"""Reading a context: the I/O around the pure assembly in `foldline_core.context`."""
