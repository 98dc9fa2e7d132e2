"""The settings that a user writes: a campaign's, and those of a model behind an API."""
