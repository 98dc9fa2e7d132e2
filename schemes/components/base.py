"""What every component has in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from schemes.arrays import Floats
from schemes.components.field import Field
from schemes.components.kinds import Kind, Trait
from schemes.components.planting import Inexact, Planted, Steps
from schemes.components.words import Words
from schemes.contract import Request
from schemes.documents import Settings


class Component(Settings):
    """A component's fields are its parameters. Its docstring describes it to users."""

    name: ClassVar[str]  # Its `type` in YAML.
    number: ClassVar[int | None] = None  # Its place among the 42 components of the AutoMark paper.
    needs: ClassVar[Mapping[Trait, str]] = {}  # Each with the reason, which users see.
    refuses: ClassVar[Mapping[Trait, str]] = {}
    # Each method that shapes a reply, with the planting rule that inverts it. A subclass adds to its parents' pairs.
    rules: ClassVar[Mapping[str, str]] = {"for_reply": "plant_source"}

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

    def plant_source(self, planted: Planted, steps: Steps) -> Planted:
        """Invert `for_reply`: given the values of the field that it returns, draw those of the one that it gets."""
        return planted

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        """`possible_fields`, given the planted field that the reply used. A result may hold several, key after key."""
        return self.possible_fields(field)

    def require_rules(self) -> None:
        """Raise `Inexact` if a class changes how replies are sampled, and leaves the rule of its parent in place."""
        classes = type(self).__mro__

        def depth(method: str) -> int:
            return next(place for place, owner in enumerate(classes) if method in vars(owner))

        pairs = {method: rule for owner in classes[::-1] for method, rule in vars(owner).get("rules", {}).items()}
        for method, rule in pairs.items():
            if depth(method) < depth(rule):
                raise Inexact(f"{self.name} has its own `{method}`, and no `{rule}` to invert it")
