"""The fast tier: a model writes notes, and code checks each one before it enters the memory."""
