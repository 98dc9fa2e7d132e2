"""One module for each page. Its `context(visit)` gives what the template of the same name shows."""
