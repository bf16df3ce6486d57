"""What every request passes before a route sees it: who calls, how often, and with how much."""
