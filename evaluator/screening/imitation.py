"""A cheap imitation of the model, pieced together from a few of its own replies to each prompt.

Planting says nothing of several replies under one key. To see how alike those are, a scheme really samples from this.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

import numpy as np

from schemes.arrays import Ints, Keys
from schemes.replies import Replies, Trace
from schemes.runner import Runner
from schemes.sampling import Offer
from schemes.secret import Secret

_LONGEST_CONTEXT = 4
_START = -1


class Imitation:
    """For each prompt, a model that offers what the real one did after the longest ending that it has on record."""

    def __init__(self, replies_by_prompt: Sequence[Sequence[Trace]]) -> None:
        traces = [trace for replies in replies_by_prompt for trace in replies]
        self.prompts, self.length = len(replies_by_prompt), round(np.mean([len(trace.tokens) for trace in traces]))
        self._candidates = np.concatenate([trace.candidates for trace in traces])
        self._probs = np.concatenate([trace.probs for trace in traces])
        self._rows: list[dict[tuple[int, ...], list[int]]] = []  # For each prompt, by the tokens before.
        row = 0
        for replies in replies_by_prompt:
            rows: dict[tuple[int, ...], list[int]] = defaultdict(list)
            self._rows.append(rows)
            for trace in replies:
                tokens = (_START, *trace.tokens.tolist())
                for end in range(1, len(tokens)):
                    for start in range(max(end - _LONGEST_CONTEXT, 0), end + 1):
                        rows[tokens[start:end]].append(row)
                    row += 1

    def replies(self, runner: Runner, groups: int, replies: int, secret: Secret) -> list[list[Ints]]:
        """A scheme's replies, in groups that each have one prompt and one key."""
        keys, group = secret.child("keys").keys(groups).repeat(replies), np.arange(groups).repeat(replies)
        written = [trace.tokens for trace in self.write(runner, keys, group, secret)]
        return list(map(list, batched(written, replies, strict=True)))

    def write(self, runner: Runner, keys: Keys, groups: Ints, secret: Secret) -> list[Trace]:
        """A reply for each key. Those of one group answer one prompt."""
        ids, replies = np.arange(len(keys)), Replies(runner, keys, secret.child("seeds").keys(len(keys)))
        written: list[tuple[int, ...]] = [(_START,)] * len(ids)
        for _ in range(self.length):
            rows = list(map(self._row, groups.tolist(), written, strict=True))
            chosen = replies.step(ids, Offer.free(self._candidates[rows], self._probs[rows])).tolist()
            written = [(*tokens, token) for tokens, token in zip(written, chosen, strict=True)]
        return replies.finish()

    def _row(self, group: int, tokens: tuple[int, ...]) -> int:
        """The whole reply so far picks among the matches, so equal replies get equal offers, as from a real model."""
        rows, ending = self._rows[group % self.prompts], tokens[-_LONGEST_CONTEXT:]
        while ending not in rows:
            ending = ending[1:]
        return rows[ending][hash((group, tokens)) % len(rows[ending])]
