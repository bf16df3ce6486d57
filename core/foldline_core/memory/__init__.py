"""The memory that a version holds, and how it is selected and rendered."""
