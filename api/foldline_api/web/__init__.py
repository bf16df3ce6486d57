"""What the routes share about HTTP: parameters, JSON bodies and error responses."""
