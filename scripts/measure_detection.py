"""Measures how `detect` copes with edits and long documents, on a model's real replies and on human text.

python -m scripts.measure_detection FOLDER PROMPTS HUMAN... [--only edits|passages|audit|time]

FOLDER keeps the keys and the replies, so that the model writes them once. Each HUMAN file is one domain. The replies
are pasted into those that `--around` names, by default all.
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.commands import automark, write_texts
from evaluator.corpora import read_texts
from evaluator.engines.base import Engine
from evaluator.protocol import SMALL_MODEL
from harness.deployment import Deployment, make_key_file
from harness.deployment.detection import Finder, Finding, Options, find_marks
from harness.deployment.models import open_engine, write_replies
from harness.deployment.sources import Source
from schemes.keys import split_key
from schemes.progress import silent
from schemes.proportions import clopper_pearson
from schemes.sampling import Sampling
from schemes.secret import Secret
from schemes.vocabulary import read_tokenizer
from tests.harness.deployment.edits import EDITS

KEYS, REPLIES_A_KEY, REPLY_TOKENS = 8, 25, 80
AUDITED_A_KEY, AUDITED_TOKENS = 12, 3_000  # Documents of each domain, and their length.
ALPHA = 0.01
PLACES = {"between paragraphs": (r"\n\n", "\n\n"), "between sentences": (r"(?<=[a-z]\.) (?=[A-Z])", " ")}


class Key:
    """A new key for `wordmark`, with its replies to some prompts."""

    def __init__(self, file: Path, prompts: Sequence[str], engine: Engine) -> None:
        self.file, written = file, file.with_suffix(".json")
        if not written.exists():
            file.unlink(missing_ok=True)
            made = make_key_file(file, "wordmark", SMALL_MODEL)
            options = {"min_tokens": REPLY_TOKENS, "max_tokens": REPLY_TOKENS, "chat": True, "secret": Secret.fresh()}
            short = split_key(made.key).short
            replies = write_replies(engine, made.open_runner(), short, prompts, Sampling(1.0, 50), **options)
            written.write_text(json.dumps([{"text": reply} for reply in replies]))
        self.replies = [reply["text"] for reply in json.loads(written.read_text())]
        self._deployment = Deployment.read(file)
        self._runner = self._deployment.open_runner()

    def find(self, texts: Iterable[str], whole: bool = False) -> list[Finding]:
        finder = Finder(self._deployment, self._runner, Options(ALPHA, whole))
        return list(find_marks([finder], [Source("", text) for text in texts]))


def found(keys: Sequence[Key], texts: Sequence[str], whole: bool = False) -> list[Finding]:
    """`texts` has one for each reply, in their order."""
    rest = iter(texts)
    return [finding for key in keys for finding in key.find(islice(rest, len(key.replies)), whole)]


def percent(findings: Sequence[Finding]) -> str:
    return f"{100 * np.mean([finding.p_value < ALPHA for finding in findings]):5.1f}"


def joined(passages: Iterator[str], size: int, size_of: Callable[[str], int]) -> str:
    """The next passages, up to the one that reaches this size."""
    taken = []
    while size > 0:
        taken.append(next(passages))
        size -= size_of(taken[-1])
    return "\n\n".join(taken)


def document(passages: Sequence[str], words: int, rng: random.Random) -> str:
    text = joined(cycle(rng.sample(passages, len(passages))), words, lambda passage: len(passage.split()))
    return text[: next(islice(re.finditer(r"\S+", text), words - 1, None)).end()]


def edits(keys: Sequence[Key]) -> None:
    print(f"{'Percent detected':36}detect --whole")
    for name, edit in {"no edit": str, **EDITS}.items():
        texts = [edit(reply) for key in keys for reply in key.replies]
        print(f"{name:36}{percent(found(keys, texts))}  {percent(found(keys, texts, whole=True))}", flush=True)


def passages(keys: Sequence[Key], domains: Sequence[Sequence[str]]) -> None:
    print(f"{'Percent detected':36}detect --whole  Median overlap of the passage with the reply")
    replies, rng = [reply for key in keys for reply in key.replies], random.Random(0)
    for words in (300, 1_500, 10_000):
        texts, spans = [], []
        for reply, domain, (pattern, gap) in zip(replies, cycle(domains), cycle(PLACES.values())):
            human = document(domain, words, rng) + gap
            start = rng.choice([match.end() for match in re.finditer(pattern, human)] or [0])
            texts.append(human[:start] + reply + gap + human[start:])
            spans.append((start, start + len(reply)))
        findings = found(keys, texts)
        overlaps = [overlap(own, *span) for own, span in zip(findings, spans, strict=True) if own.passages]
        rates = f"{percent(findings)}  {percent(found(keys, texts, whole=True))}"
        print(f"{f'in {words:,} words':36}{rates}    {np.median(overlaps):.2f}", flush=True)


def overlap(finding: Finding, start: int, end: int) -> float:
    """The characters that both have, over those that either has."""
    best = min(finding.passages, key=lambda passage: passage.p_value)
    return max(min(end, best.end) - max(start, best.start), 0) / (max(end, best.end) - min(start, best.start))


def audit(keys: Sequence[Key], domains: dict[str, list[str]], folder: Path) -> None:
    """Each key gets documents of its own, until a domain's passages run out and are shuffled again."""
    tokenizer, rng = read_tokenizer(SMALL_MODEL), random.Random(0)
    flagged, files = {}, {name: folder / f"{name}.jsonl" for name in domains}

    def shuffled(texts: list[str]) -> Iterator[str]:
        while True:
            yield from rng.sample(texts, len(texts))

    streams = {name: shuffled(texts) for name, texts in domains.items()}
    for key in keys:
        for name, stream in streams.items():
            long = [
                joined(stream, AUDITED_TOKENS, lambda text: len(tokenizer.encode(text))) for _ in range(AUDITED_A_KEY)
            ]
            write_texts(files[name], long)
        corpora = [f"--corpus={file}" for file in files.values()]
        report = json.loads(automark("audit", "wordmark", "--key-file", key.file, *corpora, "--json").output)
        for name, levels in (report["domains"] | {"all": report["levels"]}).items():
            for level in levels:
                flagged.setdefault((name, level["alpha"]), []).append((level["flagged"], level["texts"]))
    for (name, alpha), counts in flagged.items():
        count, texts = np.sum(counts, axis=0).tolist()
        low, high = clopper_pearson(count, texts)
        print(f"{name:14}α = {alpha:<6}{count:3} of {texts} ({low:.1%} to {high:.1%}), worst key {max(counts)[0]}")


def timing(key: Key, domains: Sequence[Sequence[str]]) -> None:
    find, rng = key.find, random.Random(0)
    find([document(domains[0], 10_000, rng)])  # Loads the kernels and tables.
    for words, count in ((10_000, 9), (100_000, 3)):
        seconds = []
        for domain in islice(cycle(domains), count):
            text, began = document(domain, words, rng), time.process_time()
            find([text])
            seconds.append(time.process_time() - began)
        print(f"{words:7,} words: median {np.median(seconds):.2f} s of processor time, at most {max(seconds):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("prompts")
    parser.add_argument("human", nargs="+")
    parser.add_argument("--around", nargs="+")
    parser.add_argument("--only", choices=["edits", "passages", "audit", "time"])
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    prompts = random.Random(0).sample([prompt.text for prompt in read_texts(given.prompts)], KEYS * REPLIES_A_KEY)
    engine = open_engine(SMALL_MODEL, silent)
    keys = [Key(given.folder / f"{number}.key", prompts[number::KEYS], engine) for number in range(KEYS)]
    corpora = map(read_texts, given.human)
    domains = {corpus[0].domain: [passage.text for passage in corpus] for corpus in corpora}
    around = [domains[name] for name in given.around or domains]
    parts = {
        "edits": lambda: edits(keys),
        "passages": lambda: passages(keys, around),
        "audit": lambda: audit(keys, domains, given.folder),
        "time": lambda: timing(keys[0], around),
    }
    for name in [given.only] if given.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
