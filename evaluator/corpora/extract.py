"""A script that takes a document on standard input, and prints its content as JSON, or else exits with the reason.

`documents.py` runs it once a file. It imports nothing of the project, and only one library, so that it starts quickly.
"""

import contextlib
import io
import json
import re
import resource
import sys

# html-text puts a space at each tag, which would split "un<b>believ</b>able" and pad '"<i>quoted</i>"'.
_INLINE_TAGS = (
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins", "kbd"),
    *("mark", "nobr", "q", "s", "samp", "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "var"),
    "wbr",
)
_UNSEEN_TAGS = ("title", "script", "style", "template", "noscript")
# Unlike a browser, the parser reads nothing after the closing tags, or after an embedded picture of 10 MB. It
# also refuses to move a text that holds a control character.
_UNPARSABLE = re.compile(r"(?i)</body>|</html>|[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|;base64,[a-z0-9+/=]{1000,}")
_PREFORMATTED = "//pre | //textarea | //*[contains(@style, 'pre-wrap')]"
# html-text also collapses all white space. Where it counts, it travels as Unicode's noncharacters.
_HIDE = str.maketrans(" \t\n", "\ufdd0\ufdd1\ufdd2")
_SHOW = {hidden: plain for plain, hidden in _HIDE.items()}
_PASSWORD = "it needs a password. Save a copy without one."
TOO_LARGE = 2  # An exit status.


def html(content: bytes, preformatted: str = _PREFORMATTED) -> str:
    """The page must be in UTF-8, whatever it declares. `preformatted` selects the elements that keep their spacing."""
    import html_text

    page = html_text.parse_html(_UNPARSABLE.sub("", content.decode()))
    if page.getroottree().parser.error_log.filter_from_fatals():
        sys.exit("its tags are nested too deeply, or one is too long. Copy its text into a plain file.")
    for unseen in list(page.iter(*_UNSEEN_TAGS)):
        unseen.drop_tree()
    for block in page.xpath(preformatted):
        block.text = _hidden(block.text)
        for inner in block.iterdescendants():
            inner.text, inner.tail = _hidden(inner.text), _hidden(inner.tail)
    for inline in list(page.iter(*_INLINE_TAGS)):
        inline.drop_tag()
    for line_break in page.iter("br"):
        if (after := line_break.getnext()) is not None and after.tag == "br" and not (line_break.tail or "").strip():
            line_break.tag = "p"  # Two in a row are a blank line, which html-text would drop.
    text = html_text.extract_text(page)
    return str(text.replace("\n".translate(_HIDE) + "\n", "\n").translate(_SHOW))


def _hidden(text: str | None) -> str | None:
    return text and text.translate(_HIDE)


def word(content: bytes) -> str:
    """By way of HTML, since mammoth's raw text drops line breaks and so joins the words around them."""
    import mammoth

    page = mammoth.convert_to_html(io.BytesIO(content), convert_image=lambda _: [], include_embedded_style_map=False)
    return html(page.value.encode(), preformatted="//body")


def pdf(content: bytes) -> tuple[str, list[int]]:
    """The text, and the numbers of the pages that have a picture in its place."""
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            sys.exit(_PASSWORD)
        raise
    pages = [page.get_textpage().get_text_bounded() for page in document]
    scanned = [
        index + 1
        for index, text in enumerate(pages)
        if not text.strip() and any(document[index].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    ]
    text = "\n".join(filter(None, pages))
    if not text.strip():
        sys.exit("it has no text layer, as with a scan. Run text recognition (OCR) on it first.")
    # PDFium joins a line that ends in a hyphen to the next, and writes U+0002 for the hyphen. Word processors and
    # browsers seldom split words by default, so it is most often the author's own, as in "well-known". Where
    # Chromium does split a word it writes U+2010, which is then a soft hyphen.
    return text.replace("\r\n", "\n").replace("\x02", "-").replace("\u2010\n", "\u00ad"), scanned


def sheets(content: bytes) -> dict[str, dict[int, list[str]]]:
    """The rows that are not empty, by sheet and row number."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        cells = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except PasswordError:
        sys.exit(_PASSWORD)
    except CalamineError as error:
        if "limit exceeded" in str(error):
            sys.exit(TOO_LARGE)
        raise
    return {
        name: {number: list(map(_shown, row)) for number, row in enumerate(rows, 1) if row.count("") < len(row)}
        for name, rows in cells.items()
    }


def _shown(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def main(reader: str, most_memory: int) -> None:
    with contextlib.suppress(ValueError):  # macOS sets no such limit, and a lower one may be in force.
        resource.setrlimit(resource.RLIMIT_AS, (most_memory, most_memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    read = {"html": html, "word": word, "pdf": pdf, "sheets": sheets}[reader]
    try:
        sys.stdout.write(json.dumps(read(sys.stdin.buffer.read())))
    except MemoryError:
        sys.exit(TOO_LARGE)
    except ImportError as error:
        sys.exit(f"a library is missing ({error}). Install automark-harness again.")
    except Exception as error:  # On a damaged file, these libraries raise errors of every kind.
        cause = " ".join(str(error).split())[:200]
        sys.exit(f"it is damaged, has a password, or is not what its name says ({cause}). Open it, and save a copy.")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
