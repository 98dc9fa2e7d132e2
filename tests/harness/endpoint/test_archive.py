import contextlib
import gzip
import io
import json
import random
import tarfile

import pytest

from harness.endpoint.archive import Upload, gather, pack, unpack
from schemes.errors import BadInput
from schemes.spec import SchemeSpec

GOOD = Upload(SchemeSpec("idea", {"scheme.py": b"\0\n\xff", "a/b.txt": b""}, {"width": 3}), "Why \ud800", "Because")


def archive(files=None, content=b"x", **changes):
    header = {"name": "n", "overrides": {}, "notes": "n", "validity": "v", "files": {"scheme.py": 1, **(files or {})}}
    return json.dumps(header | changes).encode() + b"\n" + content


def tar_of_a_link():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        link = tarfile.TarInfo("scheme.py")
        link.type, link.linkname = tarfile.SYMTYPE, "../secret"
        tar.addfile(link)
    return buffer.getvalue()


def test_a_submission_arrives_as_it_was_sent():
    assert unpack(pack(GOOD)) == GOOD


def test_notes_are_no_part_of_the_scheme():
    assert unpack(archive({"Notes.md": 2, "VALIDITY.md": 1}, b"xabc")).spec.hash == unpack(archive()).spec.hash


NAMES = ["../x", "/etc/x", "a/../../x", "a//b", "a\\b", "", "a\0", "\x1b[2J", "\ud800", "x" * 300, ".bashrc"]
HOSTILE = {
    **{f"name {name!a:.20}": archive({name: 0}) for name in [*NAMES, "scheme.py/x", "__pycache__/scheme.pyc"]},
    "two schemes": archive({"scheme.yaml": 0}),
    "negative size": archive({"a": -1, "b": 1}),
    "huge size": archive({"a": 10**30}),
    "short": archive({"a": 5}),
    "long": archive(content=b"xx"),
    "many files": archive({f"f{number}": 0 for number in range(1001)}),
    "no notes": archive(notes=" \n"),
    "no argument": archive(validity=""),
    "endless notes": archive(notes="x" * 100_001),
    "endless overrides": archive(overrides={"a": "x" * 20_000}),
    "deep overrides": archive(overrides={"a": json.loads("[" * 500 + "]" * 500)}),
    "deep header": b"[" * 1_000_000,
    "wrong types": archive(name=["x"]),
    "gzip bomb": gzip.compress(bytes(10**7)),
    "tar": tar_of_a_link(),
    "empty": b"",
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_archive_is_refused(kind):
    with pytest.raises(BadInput):
        unpack(HOSTILE[kind])


def test_a_corrupted_archive_is_refused_or_is_a_legal_scheme():
    rng, whole, survivors = random.Random(0), pack(GOOD), 0
    for _ in range(2000):
        spoilt = bytearray(whole)
        spoilt[rng.randrange(len(whole))] = rng.randrange(256)
        with contextlib.suppress(BadInput):
            survivors += len(unpack(bytes(spoilt)).spec.hash) == 64
    assert 0 < survivors < 2000


def test_notes_are_found_in_the_folder_beside_the_file_or_in_the_options(tmp_path):
    (tmp_path / "scheme.py").write_text("pass")
    (tmp_path / "notes.MD").write_bytes("\ufeffWhy\r\n".encode())
    (tmp_path / "proof.txt").write_text("Proof")
    for path in (tmp_path, tmp_path / "scheme.py", tmp_path / "scheme.py:multiplier=2"):
        found = gather(str(path), validity=str(tmp_path / "proof.txt"))
        assert (found.notes, found.validity) == ("Why\n", "Proof")
    assert gather(str(tmp_path), "See proof.txt").notes == "See proof.txt"
    with pytest.raises(BadInput, match=r"Cannot read missing\.md"):
        gather(str(tmp_path), "missing.md")
