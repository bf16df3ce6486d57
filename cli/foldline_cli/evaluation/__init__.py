"""`foldline eval`: conversations replayed through Foldline and through what people use instead."""
