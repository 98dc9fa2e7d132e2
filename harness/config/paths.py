"""Which settings are paths. They start from the folder of their file, and are kept absolute for `resume`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from schemes.paths import resolve_path

PROFILES = Path(__file__).parents[1] / "profiles"
ITSELF = "itself"  # As an attacker: the model that writes the replies, whichever that is.
# For each setting that can hold paths, which of its entries may be one. The others are names, whatever is on disk.
_MAY_BE_PATH: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(("corpus", "public_corpus", "prompts", "checks", "model"), lambda entry: True),
    **dict.fromkeys(
        ("evaluation.attacks", "evaluation.metrics", "evaluation.held_back", "held_back"),
        lambda entry: entry.endswith(".py"),
    ),
    "attacker": lambda entry: entry != ITSELF,
    "profile": lambda entry: entry.lower() not in profile_names(),
}


def profile_names() -> list[str]:
    """The profiles that come with the package."""
    return sorted(path.stem for path in PROFILES.glob("*.yaml"))


def with_paths_resolved(value: Any, folder: Path, setting: str = "") -> Any:
    """Make the paths absolute in a profile or a `grader` block, or in the value of one `setting`."""
    if isinstance(value, dict):
        prefix = setting and f"{setting}."
        return {name: with_paths_resolved(item, folder, f"{prefix}{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [with_paths_resolved(item, folder, setting) for item in value]
    may_be_path = isinstance(value, str) and setting in _MAY_BE_PATH and _MAY_BE_PATH[setting](value)
    return resolve_path(value, folder) if may_be_path else value
