"""What was served, what the models cost, and what that saved."""
