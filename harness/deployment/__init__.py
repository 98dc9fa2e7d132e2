"""Puts a scheme to work under one key: marks text with it, and tests text for it."""

from harness.deployment.deployment import Deployment, make_key_file

__all__ = ["Deployment", "make_key_file"]
