"""What every component has in common."""

from typing import Any, ClassVar

from schemes.documents import Settings


class Component(Settings):
    """A component's fields are its parameters. The first line of its docstring describes it to users."""

    name: ClassVar[str]  # Its `type` in YAML.
    number: ClassVar[int | None] = None  # Its place among the 42 components of the AutoMark paper.

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        """Parameters worth trying. Searches start from these, and the tests cover them."""
        return [{}]
