"""Carries each step's offer from vLLM's workers to the grader, and the chosen tokens back.

So the scheme's runner, the keys and the traces never enter vLLM, and one loaded model serves any number of schemes.
Both ends are trusted code, on a socket in an owner-only folder.
"""

import pickle
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, NamedTuple

import numpy as np

from schemes.adapters.marker import Marker, Reply
from schemes.adapters.vllm_runners import Seat, SeatedProcessor
from schemes.arrays import Ints
from schemes.sampling import Offer

TICKET = "automark"  # The entry of a request's `extra_args`.


class Ticket(NamedTuple):
    address: str
    number: int
    tail_seed: int


class BridgeProcessor(SeatedProcessor):
    """vLLM's end."""

    _connection: Connection | None = None

    def __init__(self, vllm_config: Any, *runner_arguments: Any) -> None:
        super().__init__(vllm_config, *runner_arguments)
        self.vocabulary_size = vllm_config.additional_config["vocabulary_size"]

    def marks(self, params: Any) -> bool:
        return TICKET in (params.extra_args or {})  # vLLM warms up with requests of its own.

    def prepare(self, seats: list[Seat]) -> list[int]:
        return [_ticket(seat).tail_seed for seat in seats]

    def pick(self, seats: list[Seat], offer: Offer) -> Ints:
        self._connection = self._connection or Client(_ticket(seats[0]).address)
        self._connection.send(([_ticket(seat).number for seat in seats], [seat.history for seat in seats], offer))
        return self._connection.recv()


def _ticket(seat: Seat) -> Ticket:
    return Ticket(*seat.params.extra_args[TICKET])


class BridgeServer:
    """The grader's end. A failure is kept for the grader to raise, since an error inside vLLM unloads the model."""

    def __init__(self) -> None:
        self._listener = Listener(family="AF_UNIX", backlog=64)
        self.address = str(self._listener.address)
        self._lock = threading.Lock()
        self._marker: Marker | None = None
        self._replies: dict[int, Reply] = {}
        self._last: tuple[bytes, Ints] | None = None
        self.failure: Exception | None = None
        threading.Thread(target=self._accept, daemon=True).start()

    def open(self, marker: Marker, replies: dict[int, Reply]) -> None:
        with self._lock:
            self._marker, self._replies, self.failure = marker, replies, None

    def take(self, numbers: list[int]) -> list[Reply]:
        """Hand these replies back. vLLM may still ask about them once, under asynchronous scheduling."""
        with self._lock:
            return [self._replies.pop(number) for number in numbers]

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()], daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):
            while True:
                question = connection.recv_bytes()
                with self._lock:
                    if self._last is None or question != self._last[0]:  # Each tensor-parallel rank asks the same.
                        self._last = question, self._answer(*pickle.loads(question))
                    tokens = self._last[1]
                connection.send(tokens)

    def _answer(self, numbers: list[int], histories: list[list[int]], offer: Offer) -> Ints:
        tokens = offer.candidates[:, 0].copy()  # For replies that nobody waits for.
        rows = np.flatnonzero([number in self._replies for number in numbers])
        if self._marker and self.failure is None and len(rows):
            replies, asked = [self._replies[numbers[row]] for row in rows], [histories[row] for row in rows]
            try:
                tokens[rows] = self._marker.step(
                    replies, asked, Offer(offer.candidates[rows], offer.probs[rows], offer.forced[rows])
                )
            except Exception as error:
                self.failure = error
        return tokens
