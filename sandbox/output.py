"""Keeps the two ends of an endless stream."""


class Output:
    """Collects a command's output, and drops the middle of what is longer than `most_bytes`."""

    def __init__(self, most_bytes: int = 16_000) -> None:
        self._half = max(most_bytes // 2, 1)
        self._head = self._tail = b""
        self.size = 0

    def add(self, chunk: bytes) -> None:
        """Append the next piece of output."""
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._half :]
        self.size += len(chunk)

    def text(self) -> str:
        """What was kept, as valid Unicode without NUL, so that any database and any API will take it."""
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out:,} bytes left out ...]\n".encode() if left_out > 0 else b""
        return (self._head + gap + self._tail).decode(errors="replace").replace("\0", "\ufffd")
