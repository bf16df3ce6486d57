"""The checks that every request passes before its route: authentication, rate limits and upload limits."""
