"""Measures schemes in seconds, on a bank of replies and attacks that is made once. `lab.Lab` is the way in."""
