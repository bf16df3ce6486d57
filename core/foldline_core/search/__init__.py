"""Search and recall over the stored turns."""
