"""What every component has in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from schemes.arrays import Floats
from schemes.components.field import Field
from schemes.components.kinds import Kind, Trait
from schemes.components.words import Words
from schemes.contract import Request
from schemes.documents import Settings


class Component(Settings):
    """A component's fields are its parameters. Its docstring describes it to users."""

    name: ClassVar[str]  # Its `type` in YAML.
    number: ClassVar[int | None] = None  # Its place among the 42 components of the AutoMark paper.
    needs: ClassVar[Mapping[Trait, str]] = {}  # Each with the reason, which users see.
    refuses: ClassVar[Mapping[Trait, str]] = {}

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        """Parameters worth trying. Searches start from these, and the tests cover them."""
        return [{}]

    def gives(self) -> set[Trait]:
        return set()

    def leaves(self) -> Kind | None:
        """The kind of evidence in its marked text, if that is not high uniform scores."""
        return None

    def setup(self, words: Words) -> None:
        """Touch the tables that it will read, so that a missing tokenizer shows on loading."""

    def for_reply(self, field: Field, request: Request) -> Field:
        """The field that a whole reply uses."""
        return field

    def possible_fields(self, field: Field) -> list[Field]:
        """The fields in which a detector must look for that reply. It takes the best."""
        return [field]

    def corrected(self, least_p: Floats) -> Floats:
        """Pay for having taken the best of `possible_fields`."""
        return least_p
