"""What turns raw turns into a memory. All of it is pure."""
