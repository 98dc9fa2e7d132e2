"""Colours each token of a sample reply by its evidence."""

import math
from collections.abc import Sequence
from typing import Any

_SHADES = 6
_TOP_SHARE = 0.95  # The darkest shade starts here, so that one huge share does not bleach the rest.


def coloured(samples: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"prompt": sample["prompt"], "conditions": _conditions(sample["conditions"])} for sample in samples]


def _conditions(conditions: dict[str, Any]) -> dict[str, Any]:
    """One scale serves a reply and its attacked versions, so that they can be compared."""
    shares = [share for text in conditions.values() if text for share in _shares(text)]
    sizes = sorted(abs(share) for share in shares if share)
    top = sizes[int(_TOP_SHARE * len(sizes))] if sizes else 1.0
    return {
        name: text
        and text
        | {
            "pieces": [
                (token, share, shade(share, top)) for token, share in zip(text["tokens"], _shares(text), strict=True)
            ]
        }
        for name, text in conditions.items()
    }


def shade(share: float, top: float) -> str:
    """A CSS class, or none for a token that was not scored."""
    return f"{'for' if share > 0 else 'against'} d{math.ceil(_SHADES * min(abs(share) / top, 1))}" if share else ""


def _shares(text: dict[str, Any]) -> list[float]:
    """A scheme chose these numbers, so any may be missing or infinite."""
    given = text["token_evidence"] or [0.0] * len(text["tokens"])
    return [share if share and math.isfinite(share) else 0.0 for share in given]
