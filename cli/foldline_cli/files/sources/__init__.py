"""Other programs' exports and logs. To add one, write a module with a `SOURCE`, and list it here."""

from foldline_cli.files.sources import chatgpt, claude_ai, claude_code, codex, sharegpt

SOURCES = (chatgpt.SOURCE, claude_ai.SOURCE, claude_code.SOURCE, codex.SOURCE, sharegpt.SOURCE)
