"""Short forms of tool results."""
