"""Calls to the fast and strong models, through any OpenAI-compatible server.

A job step builds a prompt with `prompts` and passes it to `escalation.Models`, which tries the tiers in order, enforces
the daily token cap and counts what was spent. `gateway` makes one tier's HTTP call and retries it. It uses `refusals`
to interpret an HTTP error, `completions` to read a response, and `servers` for what this process has learned about each
server, including its circuit breaker. `answers` parses the model's JSON, and `failures` defines the errors. `probe` is
the test call of `foldline check`.

This package knows nothing about memories: `summarizers.model` and `audit` decide what to ask and what to accept.
"""
