"""The Postgres tables, and all of the SQL that reads and writes them.

Most functions take a `Connection` and leave the transaction to the caller. Throughout, `pk` is a session's primary key,
`seq` is a turn's number counted from 1, and the range from `first` to `last` includes both ends.
"""

# Importing this module adds its tables to `tables.metadata`.
from foldline_core.store import long_term_tables  # noqa: F401
