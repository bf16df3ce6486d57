"""The use cases behind the routes. They take and give typed values, and know nothing of HTTP."""
