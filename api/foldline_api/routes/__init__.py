"""The HTTP routes, one module for each group.

A route's summary, docstring and field descriptions become the OpenAPI schema and the API reference, so they are written
for users. Its function name is its operation id, which is public.
"""
