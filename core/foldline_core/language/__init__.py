"""Sentences, terms, values and secrets in any language. The words of each language are in `words/NAME.toml`."""
