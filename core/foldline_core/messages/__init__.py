"""Messages: one typed view, the providers' formats, tool calls with their results, and shortening."""
