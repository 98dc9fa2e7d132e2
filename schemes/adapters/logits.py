"""From logits on any device to an offer on the host, and back to logits that leave an engine no choice."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from schemes.adapters.largest import Logits, largest
from schemes.arrays import Ints
from schemes.sampling import MOST_CANDIDATES, NOT_ASKED, Offer, Sampling

_NO_DRAWS = np.random.default_rng(0)  # For offers that are too narrow to have a tail.


class Row(NamedTuple):
    """One reply's row of the logits."""

    place: int
    history: list[int]
    sampling: Sampling
    tail_seed: int  # For draws beyond the candidates. The scheme must not be able to work it out.


def choose(
    logits: torch.Tensor, size: int | None, rows: Sequence[Row], pick: Callable[[list[Row], Offer], Ints]
) -> dict[int, int]:
    """Make one offer of the ids below `size` for the batch, and return the token that `pick` took for each place.

    A row that allows no token is left out, for the engine to deal with.
    """
    size = min(size or logits.shape[1], logits.shape[1])
    width = min(max(row.sampling.top_k or size for row in rows), MOST_CANDIDATES, size)
    values, ids = likeliest(logits, size, width)
    if not (rows := [row for row in rows if math.isfinite(values.item(row.place, 0))]):
        return {}
    alike: dict[Sampling, list[int]] = defaultdict(list)
    parts: list[tuple[list[int], Offer]] = []
    for number, row in enumerate(rows):
        if min(row.sampling.top_k or size, size) <= width or values.item(row.place, -1) == -math.inf:
            alike[row.sampling].append(number)
        else:
            parts.append(([number], _wide_offer(logits[row.place, :size], row, values[row.place], ids[row.place])))
    for sampling, numbers in alike.items():
        places = [rows[number].place for number in numbers]
        parts.append((numbers, sampling.offer(values.take(places, 0), _NO_DRAWS, ids.take(places, 0))))
    offer = parts[0][1] if len(parts) == 1 else _joined(parts, len(rows), width)
    return {row.place: token for row, token in zip(rows, pick(rows, offer).tolist(), strict=True)}


def force(logits: torch.Tensor, tokens: dict[int, int]) -> torch.Tensor:
    """Leave one finite logit at each of these places, in place. No later temperature or truncation can undo that."""
    if _is_plain(logits):  # For a few rows, NumPy's indexing is several times faster.
        rows = logits.numpy()
        for place, token in tokens.items():
            rows[place], rows[place, token] = -math.inf, 0.0
    else:
        logits[list(tokens)] = -math.inf
        logits[list(tokens), list(tokens.values())] = 0.0
    return logits


def likeliest(logits: torch.Tensor, size: int, count: int) -> tuple[Logits, Ints]:
    """The largest logits of each row among the ids below `size`, falling, and their ids."""
    if logits.is_cpu and count <= MOST_CANDIDATES:
        return largest((logits if _is_plain(logits) else logits.detach().float().contiguous()).numpy(), size, count)
    top = logits.detach()[:, :size].topk(count)
    return top.values.float().cpu().numpy(), top.indices.cpu().numpy()


def _is_plain(logits: torch.Tensor) -> bool:
    return logits.is_cpu and logits.dtype is torch.float32 and logits.is_contiguous() and not logits.requires_grad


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
    values, tokens = likeliest(logits[None], len(logits), min(sampling.top_k or len(logits), len(logits)))
    return sampling.offer(values, rng, tokens)


def _joined(parts: list[tuple[list[int], Offer]], rows: int, width: int) -> Offer:
    whole = Offer(np.zeros((rows, width), dtype=np.int64), np.zeros((rows, width)), np.full(rows, NOT_ASKED))
    for numbers, part in parts:
        cells = np.s_[numbers, : part.probs.shape[1]]
        whole.candidates[cells], whole.probs[cells], whole.forced[numbers] = part.candidates, part.probs, part.forced
    return whole
