"""The terms that the manual and the viewer share."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import yaml


@cache
def glossary() -> Mapping[str, str]:
    """Each term's meaning, as plain text, in the order of docs/glossary.md."""
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
