"""Links the terms in our own sentences to the glossary."""

import re
from functools import cache

from markupsafe import Markup

from harness.glossary import glossary
from harness.viewer.words import safe

# A reader needs no link to these, and would meet one in every line.
_PLAIN = {"Scheme", "Key", "Agent", "Attack", "Campaign", "Component", "Evaluation", "Cap"}


def anchor(term: str) -> str:
    return re.sub(r"\W+", "-", term.lower().replace("α", "alpha"))


def with_terms(text: str, glossary_address: str) -> Markup:
    """Plain text as HTML, in which the first mention of each term is a link."""
    meanings, html = {term.lower(): meaning for term, meaning in glossary().items()}, Markup()
    for place, part in enumerate(_pattern().split(text)):
        if place % 2 and (meaning := meanings.pop(part.lower(), None)):
            link = Markup('<a class="term" href="{}#{}" data-tip="{}">{}</a>')
            html += link.format(glossary_address, anchor(part), meaning, part)
        else:
            html += safe(part)
    return html


@cache
def _pattern() -> re.Pattern[str]:
    terms = sorted(glossary().keys() - _PLAIN, key=len, reverse=True)
    return re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, terms))})(?![\w-])", re.IGNORECASE)
