"""Running a job: its lease, its step, and publishing what it made."""
