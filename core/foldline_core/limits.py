"""The limits on what one request may hold."""

REQUEST_BYTES = 32 * 2**20
MESSAGE_BYTES = 8 * 2**20
MESSAGES_PER_POST = 1_000
MAX_BUDGET = 2_000_000
"""The largest budget, in tokens. It bounds the work of one read."""
NESTING = 100
JSON_VALUES = 1_000_000
ID_CHARS = 200
PIN_CHARS = 10_000
PINS_PER_SESSION = 500
CORRECTION_CHARS = 10_000
CORRECTIONS_PER_SESSION = 2_000
BRANCHES_PER_SESSION = 20
DOCUMENT_CHARS = 1_000_000
DOCUMENT_ID_CHARS = 500
# The highest turn number. One more than this still fits a Postgres integer.
SEQ = 2**31 - 2
