"""Swaps one component at a time against a reference scheme, and measures the difference on the same prompts."""
