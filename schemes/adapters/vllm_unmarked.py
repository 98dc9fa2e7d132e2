"""Tells a server's operator how many requests go out with no mark, and why."""

import logging
import threading
from collections import Counter
from typing import Any

_log = logging.getLogger("vllm.automark")  # vLLM prints only the loggers under its own name.


def why_unmarked(params: Any) -> str | None:
    """What in vLLM's `SamplingParams` leaves a scheme no choice."""
    # Beam search sends one such request for each beam and token, and reads only its log-probabilities.
    if params.max_tokens == 1 and params.logprobs and not params.detokenize:
        return "a step of beam search"
    if params.temperature == 0:
        return "temperature 0"
    if params.top_k == 1:
        return "top_k 1"
    return None


class UnmarkedLog:
    """Logs a request at once after a quiet spell. Those that follow are summed up, in one line every `seconds`."""

    def __init__(self, seconds: float = 60) -> None:
        self._seconds = seconds
        self._lock = threading.RLock()
        self._counts: Counter[str] = Counter()
        self._waiting = False

    def add(self, reason: str) -> None:
        with self._lock:
            self._counts[reason] += 1
            if not self._waiting:
                self._flush_and_wait()

    def flush(self) -> None:
        with self._lock:
            if self._counts:
                counts = ", ".join(f"{count} ({reason})" for reason, count in self._counts.most_common())
                _log.warning("Requests that go out unmarked, since the last such line: %s.", counts)
                self._counts.clear()

    def _flush_and_wait(self) -> None:
        with self._lock:
            self._waiting = bool(self._counts)
            self.flush()
            if self._waiting:
                timer = threading.Timer(self._seconds, self._flush_and_wait)
                timer.daemon = True
                timer.start()
