"""The HTTP code that the routes share: parameters, JSON bodies and error responses."""
