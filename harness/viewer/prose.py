"""Turns what agents wrote into HTML that can neither run, link nor load anything."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import JsonLexer, PythonLexer, TextLexer, YamlLexer

from harness.text import inert
from harness.viewer.words import safe

# Both libraries can be made to take quadratic time, so text beyond these limits is shown plain.
MOST_STYLED = 40_000
LONGEST_STYLED_LINE = 2_000

# Starting from "zero", links, images and raw HTML are off, and so is any rule that the library gains later.
_MARKDOWN = MarkdownIt("zero").enable(
    ["backticks", "blockquote", "code", "emphasis", "escape", "fence", "heading", "hr", "list", "table"]
)
_LEXERS = {".py": PythonLexer, ".yaml": YamlLexer, ".yml": YamlLexer, ".json": JsonLexer}


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    if not _stylable(text):
        return Markup("<pre>{}</pre>").format(safe(text))
    tokens = _MARKDOWN.parse(inert(text))
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h4"  # Below the page's own, so that none can pass for a section or a verdict.
        token.info = ""  # A fence's language would become a class.
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


@lru_cache(maxsize=64)
def code_lines(path: str, text: str) -> Sequence[Markup]:
    lexer = _LEXERS.get(PurePosixPath(path).suffix.lower(), TextLexer) if _stylable(text) else TextLexer
    text = re.sub(r"\r\n?", "\n", text)  # Python ends a line there too, so code could otherwise pass for a comment.
    html = highlight(inert(text), lexer(stripnl=False), HtmlFormatter(nowrap=True, classprefix="t-"))
    return [Markup(line) for line in html.removesuffix("\n").split("\n")]


def _stylable(text: str) -> bool:
    return len(text) <= MOST_STYLED and all(len(line) <= LONGEST_STYLED_LINE for line in text.split("\n"))
