"""The terms that the other pages use."""

from harness.glossary import glossary
from harness.viewer.visit import Context, Visit


def context(visit: Visit) -> Context:
    return {"meanings": glossary()}
