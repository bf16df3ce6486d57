"""Where one topic ends and the next begins, and what to call it, with no model server."""
