"""The fast and strong tiers: the model proposes, code decides."""
