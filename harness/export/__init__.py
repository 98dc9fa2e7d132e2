"""Writes results out for readers who have no automark. Nothing here opens a campaign's folder, where its secret is."""
