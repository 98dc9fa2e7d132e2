import codecs
import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evaluator.corpora import documents
from evaluator.corpora.decoding import decode, decode_stream
from harness.deployment.sources import MOST_BYTES, read_sources
from tests.evaluator.documents import docx, ods, pdf, xlsx
from tests.harness.deployment.terminal import UNMARKED, automark, marked_text

KEY = 11122233344455566677
FRENCH = "L’été, Zoë a dit : “déjà vu” – ça coûte 5 €… „Größe“ fehlt."
CHINESE = "水墨画是中国绘画的代表，上面常有题诗。🦜"


@pytest.fixture(scope="module")
def marked():
    return marked_text("core", KEY)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text(f"{KEY}\n")
    return tmp_path


def detect(*arguments, stdin=b""):
    return automark("detect", "--key-file", "key", "--scheme", "core", *arguments, stdin=stdin)


def read(name, content, field=None):
    """The texts of a file by their names, or else the error."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    errors = []
    texts = dict(read_sources([name], [Path("key")], errors.append, field))
    return str(errors[0]) if errors else texts


def test_a_text_scores_the_same_however_it_is_saved(folder, marked):
    windows = marked.replace("\n", "\r\n")
    quoted = f'"{windows}"'
    files = {
        "bom.TXT": f"\ufeff{windows}\r\n",
        "no-suffix": marked + "\n\n",
        "deep/er.md": marked,
        "lines.jsonl": "\ufeff" + json.dumps({"prompt": UNMARKED, "Response": windows}) + "\r\n\r\n",
        "list.json": json.dumps([{"prompt": UNMARKED, "text": marked}]),
        "table.csv": f"Replies of May\r\nprompt;Text\r\nWhy?;{quoted}\r\n",
    }
    (folder / "deep").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content.encode())
    (folder / "packed.txt.gz").write_bytes(gzip.compress(marked.encode()))
    (folder / "word.docx").write_bytes(docx([marked]))
    (folder / "book.xlsx").write_bytes(xlsx({"Sheet1": [["prompt", "reply"], [UNMARKED, marked]]}))
    (folder / "page.html").write_text(f"<style>p {{ margin: 0 }}</style><pre>{marked}</pre>")
    for hidden in (".hidden", "~$word.docx"):
        (folder / hidden).write_text(UNMARKED)
    found = detect("--json", ".", "-", stdin=marked.encode("utf-16")).texts
    assert len(found) == len(files) + 5
    assert len({(text["p_value"], text["scored"]) for text in found}) == 1
    assert found[0]["p_value"] < 1e-40
    assert detect("--json", stdin=marked.lstrip().encode()).texts[0]["p_value"] < 1e-40


def test_a_record_with_only_a_prompt_is_not_scored_unless_its_field_is_named(folder, marked):
    (folder / "a.jsonl").write_text(json.dumps({"prompt": UNMARKED, "Essay": marked}))
    assert detect("a.jsonl").status == 2
    assert detect("a.jsonl", "--field", "Essay", "--json").texts[0]["watermarked"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(["Text"])[:90], "damaged"),
        ("a.txt", "Text".encode("utf-16-le"), "UTF-8"),
        ("a.txt", b"x" * (MOST_BYTES + 1), "8 MiB"),
        ("a.txt.gz", b"Not packed", "gzip"),
        ("a.jsonl", b"{oops", "line 1"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_named_and_the_others_are_still_tested(folder, marked, name, content, cause):
    (folder / name).write_bytes(content)
    (folder / "b.txt").write_text(marked)
    result = detect(".", "--json")
    assert (result.status, [text["source"] for text in result.texts]) == (2, ["b.txt"])
    assert name in result.err
    assert cause in result.err


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r") | st.sampled_from(" ab\u200b\xa0ео\x1b\x8aÃ©\n")),
    st.sampled_from(["utf-8-sig", "utf-16", "utf-32"]),
)
@example("\x8a", "utf-16")  # Left to choose, charset-normalizer takes these for Windows-1252.
@example("+/v8 <meta charset=windows-1252> é", "utf-16")
def test_unicode_is_read_as_it_is_however_odd_it_looks(text, marked_encoding):
    assert decode(text.encode()) == text.removeprefix("\ufeff")
    assert decode(text.encode(marked_encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("shift", range(4))
def test_a_stream_is_recognised_wherever_its_sample_ends(encoding, shift):
    text = '"' + "x" * shift + "🦜é水" * 20_000
    assert decode_stream(io.BytesIO(("\ufeff" + text).encode(encoding))).read() == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("plain", [65_520, 65_521, 65_522, 200_000])
@pytest.mark.parametrize(("name", "pack"), [("a.jsonl", bytes), ("a.jsonl.gz", gzip.compress)])
def test_json_lines_may_show_their_encoding_late(name, pack, plain, encoding):
    texts = ["x" * plain, "y" * 8 + FRENCH]
    content = "".join(f'"{text}"\n' for text in texts).encode(encoding)
    assert list(read(name, pack(content)).values()) == texts


@pytest.mark.parametrize(("text", "encoding"), [(FRENCH, "cp1252"), ("¿Qué año?", "cp1252"), (CHINESE, "utf-16")])
def test_each_text_format_takes_each_encoding(text, encoding):
    record = json.dumps({"text": text}, ensure_ascii=False)
    files = {"txt": text, "csv": f'id,text\r\n1,"{text}"', "json": f"[{record}]", "jsonl": record, "html": f"<p>{text}"}
    for suffix, content in files.items():
        assert list(read(f"a.{suffix}", f"{content}\r\n".encode(encoding)).values()) == [text]


def test_a_page_gives_the_text_that_a_browser_shows():
    page = """<!doctype html><html><head><meta charset="windows-1252"><title>Notes</title>
        <style>p { margin: 0 }</style><script>let a = "<p>";</script></head><body><!-- A note. -->
        <p>An \x1bun<b>believ</b>able, "<i>quoted</i>" <a href="x">cat</a>'s
           caf&eacute; <span>is</span> <span>naïve</span>.</p><noscript>Turn scripts on.</noscript>
        <div>One<br>line<br> <br>apart.</div><pre><code>def<!-- -- --> f():\n\n    <b>return</b>  1\n</code></pre>
        </body></html><p>A footer."""
    expected = """An unbelievable, "quoted" cat's café is naïve.\n\nOne\nline\n\napart.\n\n"""
    assert read("a.HTM", page) == {"a.HTM": expected + "def f():\n\n    return  1\n\nA footer."}


def test_a_page_is_read_past_a_large_picture():
    page = f"<p>Above<img src='data:image/png;base64,{'A' * 11_000_000}'><p>Below"
    assert read("a.html", page) == {"a.html": "Above\n\nBelow"}


def test_word_keeps_paragraphs_line_breaks_and_spacing():
    content = docx(["Un", "believ", f"able <b> & {CHINESE}"], [], ["if x:\n    y()\n\nz"])
    assert read("a.docx", content) == {"a.docx": f"Unbelievable <b> & {CHINESE}\n\nif x:\n    y()\n\nz"}


def test_a_pdf_keeps_line_ends_and_hyphens():
    content = pdf(["It is a well-", "known fact that", "a café"], [], ["runs over pages."])
    assert read("a.pdf.gz", gzip.compress(content)) == {
        "a.pdf.gz": "It is a well-known fact that\na café\nruns over pages."
    }


def test_scanned_pages_among_others_are_named_and_blank_ones_are_not(caplog):
    assert read("a.pdf", pdf(["One"], [], ["Three"])) == {"a.pdf": "One\nThree"}
    assert not caplog.text
    assert read("a.pdf", pdf(["One"], None, [], None, ["Five"])) == {"a.pdf": "One\nFive"}
    assert "a.pdf are only pictures, and were not read: 2, 4." in caplog.text


@pytest.mark.parametrize(("name", "write"), [("a.xlsx", xlsx), ("a.ods", ods)])
def test_a_spreadsheet_gives_a_column_of_each_sheet(name, write):
    may = [["Responses"], ["Sent in May"], [], ["", "id", " Reply "], ["", 1, FRENCH], [], ["", 2, 42], ["", 3]]
    content = write({"Notes": [["Ask", "Ann"]], "Empty": [], "May": may, "June": [["text", "id"], [CHINESE, 4]]})
    texts = {"May:5": FRENCH, "May:7": "42", "May:8": "", "June:2": CHINESE}
    assert read(name, content) == {f"{name}:{place}": text for place, text in texts.items()}
    assert list(read(name, content, field="ID").values()) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Class 4\nid;Essay\n1;One, two, three, four\n"),
        ("a.xlsx", xlsx({"Sheet1": [["Class 4"], ["id", "Essay"], [1, "One, two, three, four"]]})),
        ("a.json", '[{"id": 1, "Essay": "One, two, three, four"}]'),
    ],
    ids=range(3),
)
def test_without_a_text_column_the_columns_are_listed(name, content):
    error = read(name, content)
    assert "Found: 'id', 'Essay'." in error
    assert "--field" in error
    assert list(read(name, content, field="essay").values()) == ["One, two, three, four"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.doc", "x", "old Word file. Save it as .docx"),
        ("a.RTF", "x", "Rich Text"),
        ("a.txt", r"{\rtf1\ansi Hello}", "Rich Text"),
        ("a.odt", "x", "Save it as .docx"),
        ("a.pptx", "x", "presentation"),
        ("a.epub", "x", "e-book"),
        ("a.jpg", "x", "image"),
        ("a.tar.gz", "x", "archive"),
        ("a", pdf(["Text"]), "is a PDF"),
        ("a.pdf", pdf([]), "no text layer"),
        ("a.pdf", pdf(["Text"], locked=True), "needs a password"),
        ("a.docx", docx(["Text"])[:-30], "damaged"),
        ("a.docx", xlsx({"Sheet1": [["text"]]}), "not what its name says"),
        ("a.xls", "", "damaged"),
        ("a.html", "<font>a" * 5000, "nested too deeply"),
        ("a.txt", docx(["Text"]), "Save it as UTF-8 text"),
        ("a.txt", CHINESE[:-1].encode("gbk"), "Save it as UTF-8"),
        ("a.txt", codecs.BOM_UTF16_LE + b"a\0b", "damaged"),
        ("a.txt", "Un été passé à Orléans, où il a bien mangé".encode()[:-1], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_read_is_named(name, content, cause):
    error = read(name, content)
    assert error.startswith(f"Cannot read {name}: ")
    assert cause in error


def test_a_small_file_cannot_unpack_without_limit(monkeypatch):
    monkeypatch.setattr(documents, "MOST_DOCUMENT_BYTES", 1 << 20)
    packed = io.BytesIO(docx(["Text"]))
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/styles.xml", " " * (2 << 20))
    assert "unpacks to more than the limit of 1 MiB" in read("a.docx", packed.getvalue())
    assert "limit of 8 MiB" in read("a.txt.gz", gzip.compress(b" " * (MOST_BYTES + 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit on memory.")
@pytest.mark.parametrize("corner", ["XFD1048576", "CA1048576"])  # The library refuses one, and aborts on the other.
def test_a_stray_cell_cannot_take_all_memory(corner):
    content = xlsx({"Sheet1": [["text"], ["One."]]}, stray=corner)
    assert "Delete any cells far from the table" in read("a.xlsx", content)


def test_a_document_cannot_take_for_ever(monkeypatch):
    monkeypatch.setattr(documents, "MOST_SECONDS", 0.001)
    assert "longer than the limit" in read("a.pdf", pdf(["Text"]))


def test_no_library_for_a_format_is_loaded_at_the_start():
    libraries = {"html_text", "lxml", "mammoth", "pyarrow", "pypdfium2", "python_calamine"}
    probe = f"import sys, harness.deployment.sources; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
