"""The proxy: it stores the history of a request to a provider, and forwards the request with a context instead."""
