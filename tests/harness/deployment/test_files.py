import gzip
import json

import pytest

from harness.deployment.sources import MOST_BYTES
from tests.harness.deployment.terminal import UNMARKED, automark, marked_text

KEY = 11122233344455566677


@pytest.fixture(scope="module")
def marked():
    return marked_text("core", KEY)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text(f"{KEY}\n")
    return tmp_path


def detect(*arguments, scheme="core", stdin=""):
    result = automark("detect", "--key-file", "key", "--scheme", scheme, *arguments, stdin=stdin.encode())
    assert str(KEY) not in result.out + result.err
    return result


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
    (folder / ".hidden").write_text(UNMARKED)
    found = detect("--json", ".", "-", stdin=marked).texts
    assert len(found) == len(files) + 2
    assert len({(text["p_value"], text["scored"]) for text in found}) == 1
    assert found[0]["p_value"] < 1e-40
    assert detect("--json", stdin=marked.lstrip()).texts[0]["p_value"] < 1e-40


def test_a_record_with_only_a_prompt_is_not_scored_unless_its_field_is_named(folder, marked):
    (folder / "a.jsonl").write_text(json.dumps({"prompt": UNMARKED, "Essay": marked}))
    assert detect("a.jsonl").status == 2
    assert detect("a.jsonl", "--field", "Essay", "--json").texts[0]["watermarked"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "Text".encode("utf-16"), "UTF-8"),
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
