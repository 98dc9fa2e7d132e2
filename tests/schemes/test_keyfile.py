import json
import traceback

import pytest

from schemes import BadInput
from schemes.keyfile import KeyFile, read_key_file
from schemes.loading import document_of
from schemes.spec import SchemeSpec, read_spec

KEY = "12345678901234567890"
WORDS = ["a", " b"]
# As the first release wrote it. Never change this.
FORMAT_1 = """{
  "format": 1,
  "key": "12345678901234567890",
  "scheme": "core:context.width=4",
  "scheme_hash": "6391c24e749fe2bb1ed031eb9c9bc547b01f461b26d5a0f474edcbde2b89a610",
  "definition": {"context": {"type": "fixed", "width": 4}, "name": "core", "unit": "token",
                 "transform": "gumbel-race", "detector": "gamma"},
  "tokenizer": "some/model",
  "vocabulary_hash": "0eb5b8d6f81bc677da8a08567cc4fa9a06a57e9ec8da85ed73a7f62727996002"
}"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mark.key"


def fresh(scheme="core"):
    return KeyFile.fresh(scheme, read_spec(scheme), "some/model", WORDS)


def test_a_key_file_is_owner_only_and_reads_back(path):
    (record := fresh("kgw:gamma=0.00001")).write(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert read_key_file(path) == record
    assert document_of(record.spec) == document_of(read_spec("kgw:gamma=0.00001"))
    assert record.key != fresh().key
    assert str(record.key) not in f"{record} {record!r}"


def test_nothing_is_overwritten_even_through_a_link(path):
    path.write_text("old")
    (link := path.with_name("link")).symlink_to(path.with_name("elsewhere"))
    for target in (path, link):
        with pytest.raises(BadInput, match="never overwritten"):
            fresh().write(target)
    assert path.read_text() == "old"
    assert not link.exists()


def test_the_released_format_still_reads(path):
    path.write_text(FORMAT_1)
    record = read_key_file(path)
    assert (record.key, record.scheme, record.tokenizer) == (int(KEY), "core:context.width=4", "some/model")
    assert record.mismatches(record.spec, "some/model", ["a"]) == []


def test_a_new_key_is_long_except_for_vllms_own_watermark(path):
    (record := fresh()).write(path)
    assert json.loads(path.read_text())["format"] == 2
    assert min(fresh().key.bit_length() for _ in range(20)) > 200
    path.write_text(f"{record.key}\n")
    assert read_key_file(path).key == record.key
    assert (fresh("vllm-gumbel").format, fresh("vllm-gumbel").key < 2**64) == (1, True)


@pytest.mark.parametrize(
    ("content", "key"), [("0", 0), ("42\n", 42), ("\ufeff 42 \r\n\r\n", 42), (str(2**64 - 1), 2**64 - 1)]
)
def test_a_bare_number_is_a_key_file(path, content, key):
    path.write_bytes(content.encode())
    assert read_key_file(path) == KeyFile(key=key)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        f"-{KEY}".encode(),
        f"{KEY}0".encode(),
        f"{KEY} 1".encode(),
        f"key: {KEY}".encode(),
        KEY.encode("utf-16"),
        FORMAT_1[:-9].encode(),
        json.dumps({"key": KEY, "scheme": 3}).encode(),
        json.dumps({"format": 2, "key": KEY}).encode(),
        b'{"key": true}',
        b'{"key": 1.2345678901234567e19}',
        b"[" * 100_000,
        KEY.encode() * 100_000,
    ],
    ids=lambda content: repr(content[:30]),
)
def test_a_bad_file_is_refused_without_a_word_of_it(path, content):
    path.write_bytes(content)
    with pytest.raises(BadInput, match="key file") as raised:
        read_key_file(path)
    assert KEY[:12] not in "".join(traceback.format_exception(raised.value))


def test_only_a_later_number_is_called_a_newer_format(path):
    for written, message in (("3", "newer format"), ("2", "not a key file"), ("null", "not a key file")):
        path.write_text(FORMAT_1.replace('"format": 1', f'"format": {written}'))
        with pytest.raises(BadInput, match=message):
            read_key_file(path)


def test_a_key_given_in_place_of_its_file_is_not_repeated():
    with pytest.raises(BadInput, match="keygen") as raised:
        read_key_file(KEY)
    assert KEY not in str(raised.value)


def test_differences_are_judged_by_content_and_not_by_name():
    record = fresh("core:context.width=4")
    same = json.dumps({**record.definition, "name": "mine", "description": "Renamed."}).encode()
    assert record.mismatches(SchemeSpec("mine", {"scheme.yaml": same}), "a/copy", WORDS) == []
    scheme, tokenizer = record.mismatches(read_spec("core"), "some/model", ["a", " c"])
    assert "scheme core differs" in scheme
    assert "tokenizer some/model differs" in tokenizer
