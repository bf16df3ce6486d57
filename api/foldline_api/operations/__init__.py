"""The use cases behind the routes. They take and return typed values, and know nothing of HTTP."""
