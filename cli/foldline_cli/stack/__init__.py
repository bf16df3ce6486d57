"""Starting, watching and checking the processes that make up a running Foldline."""
