"""Builds the WordNet tables in schemes/data from Debian's wordnet-base: python scripts/build_wordnet.py

Marked text depends on the tables, so this script exists to show where they come from, not to update them.
"""

import argparse
import gzip
import json
import re
from pathlib import Path

PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
_ADJECTIVE_POSITION = re.compile(r"\((a|p|ip)\)$")


def build(source: Path, target: Path) -> None:
    synsets: list[list[str]] = []
    index = {}
    for part in PARTS_OF_SPEECH:
        numbers = {}
        for offset, _, _, size, *rest in _records(source / f"data.{part}"):
            numbers[offset] = len(synsets)
            lemmas = rest[: 2 * int(size, 16) : 2]
            synsets.append([_ADJECTIVE_POSITION.sub("", lemma).replace("_", " ") for lemma in lemmas])
        # Senses are one string a lemma, which loads several times faster than a list.
        senses = {
            lemma: " ".join(str(numbers[offset]) for offset in rest[-int(count) :])
            for lemma, _, count, *rest in _records(source / f"index.{part}")
            if "_" not in lemma
        }
        exceptions: dict[str, list[str]] = {}
        for form, *bases in _records(source / f"{part}.exc"):
            if "_" not in form:
                exceptions.setdefault(form, []).extend(bases)
        index[part] = {"senses": senses, "exceptions": exceptions}
    for name, table in {"index": index, "synsets": synsets}.items():
        content = json.dumps(table, separators=(",", ":")).encode()
        (target / f"wordnet-{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))
    header = (line for line in (source / "index.noun").read_text().splitlines() if line.startswith(" "))
    (target / "wordnet-license.txt").write_text("".join(line.strip().partition(" ")[2] + "\n" for line in header))


def _records(path: Path) -> list[list[str]]:
    """Indented lines are the licence."""
    return [line.split() for line in path.read_text().splitlines() if not line.startswith(" ")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--target", type=Path, default=Path(__file__).parent.parent / "schemes" / "data")
    build(**vars(parser.parse_args()))
