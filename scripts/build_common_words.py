"""Builds schemes/data/common-words.json.gz from Debian's fortunes 1:1.99.1-7.3: python scripts/build_common_words.py

The table lists the commonest words, and pairs of words, in about 15,000 short English texts. Marked text
depends on it, so this script exists to show where it comes from, not to update it.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

COMMON_SHARE = 0.001
PAIRS = 10_000
_NOT_PROSE = {"ascii-art", "translate-me"}
_ATTRIBUTION = re.compile(r"^\s+-- .*", re.MULTILINE | re.DOTALL)
_PIECE = re.compile(r"'(?:s|t|re|ve|m|ll|d)\b|[a-z]+|[0-9]|[!-/:-@\[-`{-~]+")  # As most tokenizers split text.


def build(source: Path, target: Path) -> None:
    files = [path for path in sorted(source.iterdir()) if not path.suffix and path.name not in _NOT_PROSE]
    texts = [text for path in files for text in path.read_text(encoding="utf-8").split("\n%\n")]
    pieces = [_PIECE.findall(_ATTRIBUTION.sub("", text).lower()) for text in texts]
    words = Counter(word for text in pieces for word in text)
    pairs = Counter(" ".join(pair) for text in pieces for pair in set(pairwise(text)))  # Once a text.
    least = COMMON_SHARE * words.total()
    table = {
        "words": sorted(word for word, count in words.items() if count >= least),
        "pairs": sorted(sorted(pairs, key=lambda pair: (-pairs[pair], pair))[:PAIRS]),
    }
    target.write_bytes(gzip.compress(json.dumps(table, separators=(",", ":")).encode(), mtime=0))
    print(f"{len(texts):,} texts, {words.total():,} pieces, {len(table['words'])} of them common")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=Path("/usr/share/games/fortunes"))
    parser.add_argument("--target", type=Path, default=Path(__file__).parents[1] / "schemes/data/common-words.json.gz")
    build(**vars(parser.parse_args()))
