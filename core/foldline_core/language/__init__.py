"""Text processing in any language: sentences, terms, values, secrets and tokens. The word lists are in `words/`."""
