"""Builds the table of Chinese synonyms from the folder `cow` of the Open Multilingual Wordnet 1.4.

NLTK's data has it as corpora/omw-1.4/cow.
"""

import argparse
import gzip
import json
import shutil
from pathlib import Path


def build(source: Path, target: Path) -> None:
    synsets: dict[str, list[str]] = {}
    for line in (source / "wn-data-cmn.tab").read_text("utf-8").splitlines()[1:]:
        synset, _, entry = line.split("\t")
        # A plus sign sets off a particle, which is a word of its own to Jieba. Patterns with gaps are no words.
        if (lemma := entry.partition("+")[0].strip()).isalnum() and lemma not in synsets.setdefault(synset, []):
            synsets[synset].append(lemma)
    table = [lemmas for lemmas in synsets.values() if len(lemmas) > 1]
    content = json.dumps(table, separators=(",", ":"), ensure_ascii=False).encode()
    (target / "chinese-wordnet.json.gz").write_bytes(gzip.compress(content, mtime=0))
    shutil.copyfile(source / "LICENSE", target / "chinese-wordnet-license.txt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--target", type=Path, default=Path(__file__).parent.parent / "evaluator" / "attacks")
    build(**vars(parser.parse_args()))
