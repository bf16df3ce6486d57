"""What outlasts one session: notes on a user, the graph of their entities, and knowledge bases. No I/O."""
