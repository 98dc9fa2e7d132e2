"""From logits on any device to an offer on the host, and back to logits that leave an engine no choice."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from schemes.arrays import Ints
from schemes.sampling import MOST_CANDIDATES, NOT_ASKED, Offer, Sampling

Logits = NDArray[np.float32]
_GROUPS_A_CANDIDATE = 8
_LEAST_FINITE = np.finfo(np.float32).min
_NO_DRAWS = np.random.default_rng(0)  # For offers that are too narrow to have a tail.


class Row(NamedTuple):
    """One reply's row of the logits."""

    place: int
    history: list[int]
    sampling: Sampling
    tail_seed: int  # For draws beyond the candidates. The scheme must not be able to work it out.


def choose(
    logits: torch.Tensor, rows: Sequence[Row], pick: Callable[[list[Row], Offer], Ints]
) -> tuple[list[int], list[int]]:
    """Make one offer for the batch, and return the places of its rows with the tokens that `pick` took from it.

    A row that allows no token is left out, for the engine to deal with.
    """
    width = min(max(row.sampling.top_k or MOST_CANDIDATES for row in rows), MOST_CANDIDATES, logits.shape[1])
    values, ids = likeliest(logits, width)
    possible = np.isfinite(values[:, 0]).tolist()
    if not (rows := [row for row in rows if possible[row.place]]):
        return [], []
    alike: dict[Sampling, list[int]] = defaultdict(list)
    parts: list[tuple[list[int], Offer]] = []
    for number, row in enumerate(rows):
        fits = (row.sampling.top_k or np.inf) <= width or width == logits.shape[1] or values[row.place, -1] == -np.inf
        if fits:
            alike[row.sampling].append(number)
        else:
            parts.append(([number], _wide_offer(logits[row.place], row, values[row.place], ids[row.place])))
    for sampling, numbers in alike.items():
        places = [rows[number].place for number in numbers]
        parts.append((numbers, sampling.offer(values[places], _NO_DRAWS, ids[places])))
    offer = parts[0][1] if len(parts) == 1 else _joined(parts, len(rows), width)
    return [row.place for row in rows], pick(rows, offer).tolist()


def force(logits: torch.Tensor, places: list[int], tokens: list[int]) -> torch.Tensor:
    """Leave one finite logit in each of these rows, in place. No later temperature or truncation can undo that."""
    if len(places) == len(logits):
        logits.fill_(-torch.inf)
    else:
        logits[places] = -torch.inf
    logits[places, tokens] = 0.0
    return logits


def likeliest(logits: torch.Tensor, count: int) -> tuple[Logits, Ints]:
    """The largest logits of each row, falling, and their tokens."""
    groups = count * _GROUPS_A_CANDIDATE
    if not logits.is_cpu or logits.shape[1] < 2 * groups:
        top = logits.detach().topk(count)
        return top.values.float().cpu().numpy(), top.indices.cpu().numpy()
    # On a CPU, `topk` is several times slower than this. `count` groups reach the threshold, and few more tokens do.
    values = np.full((len(logits), count), -np.inf, dtype=np.float32)
    ids = np.zeros((len(logits), count), dtype=np.int64)
    for place, row in enumerate(logits.detach().float().numpy()):
        maxima = row[: len(row) // groups * groups].reshape(-1, groups).max(axis=0)
        maxima.partition(-count)
        (near,) = (row >= max(maxima[-count], _LEAST_FINITE)).nonzero()
        near = near[(-row[near]).argsort(kind="stable")[:count]]
        values[place, : len(near)], ids[place, : len(near)] = row[near], near
    return values, ids


def _wide_offer(logits: torch.Tensor, row: Row, head: Logits, ids: Ints) -> Offer:
    """What `Sampling.offer` makes of a row that reaches beyond its head, mostly without fetching the rest."""
    sampling, rng = row.sampling, np.random.default_rng((row.tail_seed, len(row.history)))
    if sampling.top_k is None:
        probs = (logits.detach().float() / sampling.temperature).softmax(0)
        in_head = torch.from_numpy(ids).to(logits.device)
        head_mass = float(probs[in_head].sum())
        if sampling.top_p == 1:
            offer = sampling.offer(head[None], rng, ids[None])
            if rng.random() >= head_mass:
                cumulative = probs.index_fill_(0, in_head, 0).cpu().double().cumsum(0)
                if cumulative[-1] > 0:  # Rounding alone can leave the head's mass under 1.
                    offer.forced[0] = torch.searchsorted(cumulative, rng.random() * cumulative[-1], right=True)
            return offer
        if sampling.top_p <= head_mass:
            return replace(sampling, top_p=sampling.top_p / head_mass).offer(head[None], rng, ids[None])
    values, tokens = likeliest(logits[None], min(sampling.top_k or len(logits), len(logits)))
    return sampling.offer(values, rng, tokens)


def _joined(parts: list[tuple[list[int], Offer]], rows: int, width: int) -> Offer:
    whole = Offer(np.zeros((rows, width), dtype=np.int64), np.zeros((rows, width)), np.full(rows, NOT_ASKED))
    for numbers, part in parts:
        cells = np.s_[numbers, : part.probs.shape[1]]
        whole.candidates[cells], whole.probs[cells], whole.forced[numbers] = part.candidates, part.probs, part.forced
    return whole
