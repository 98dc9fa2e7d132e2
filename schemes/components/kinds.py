"""The terms in which components say what they combine with. A component may define more in its own file."""

from typing import NamedTuple


class Kind(NamedTuple):
    """What a detector finds at the addresses of a marked text. A scheme has one kind, and its detector must read it."""

    description: str


class Trait(NamedTuple):
    """Something that one component gives, and that another needs or refuses."""

    description: str


UNIFORMS = Kind("high uniform scores")
SWEPT = Kind("the best uniform score over several distances")
GAUSSIAN = Kind("Gaussian vectors")
PLANAR = Kind("Gaussian vectors in the plane")
SIGNED = Kind("points on a signed sphere")
UNSIGNED = Kind("axes, rays or rotations")
QUANTILES = Kind("ranks that lie near an offset")

OWN_SEEDS = Trait("a seed for each candidate")
CONTENT_STREAM = Trait("seeds for content words alone")
TWO_STREAMS = Trait("separate seeds for content and filler")
CONTENT_RACE = Trait("a gate to a race of content words")
TWO_RACES = Trait("a gate to a race in either stream")
CHANNELS = Trait("channels")
PRIVATE_SCORES = Trait("scores with private noise in them")
OFFSET = Trait("a keyed offset")
ANY_ANGLE = Trait("a test that ignores a common angle")
