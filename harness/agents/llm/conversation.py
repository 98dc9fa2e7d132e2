"""An agent's conversation, as a pure function of its transcript. Resuming is reading the transcript again."""

from dataclasses import asdict
from typing import Any

from harness.llm.formats import ApiFormat, Call, Json, Reply, most_tokens
from harness.store.transcripts import Transcript

BYTES_A_TOKEN = 3  # For guessing when to compact, never for money.


class Conversation:
    def __init__(self, transcript: Transcript, api_format: ApiFormat) -> None:
        self._transcript, self._api_format = transcript, api_format
        self.system = self.task = ""
        self.items: list[Json] = []
        self.log: list[str] = []  # The same in plain words.
        self.replies: list[Json] = []  # All of them, across compactions.
        self.steps = 0  # Replies that have joined `items` since the last compaction.
        self.awaits_answer = False  # The last reply made no call, and nothing has been said since.
        self.directions = 0  # How many of the researcher's are among `items`.
        self.pending: dict[str, Call] = {}
        self.started: set[str] = set()
        self._measured = self._unmeasured = 0  # Tokens as the API last counted them, and bytes added since.
        for event in transcript.read():
            if event.data and "step" in event.data:
                self._apply(event.text, event.data)

    @property
    def most_tokens(self) -> int | None:
        """A bound on the next prompt, if the API has counted this conversation."""
        return self._measured + self._unmeasured if self._measured else None

    @property
    def likely_tokens(self) -> int:
        return self._measured + self._unmeasured // BYTES_A_TOKEN

    def set_system(self, text: str) -> None:
        self._add("prompt", text, step="system")

    def say(self, text: str) -> None:
        self._add("prompt", text, step="user")

    def direct(self, text: str) -> None:
        self._add("prompt", text, step="user", is_direction=True)

    def hear(self, reply: Reply, charge: int | None, **notes: Any) -> None:
        self._add("reply", reply.text, charge, step="reply", **asdict(reply), **notes)

    def start(self, call: Call, command: str) -> None:
        self._add("command", command, step="start", id=call.id)

    def answer(self, call: Call, text: str) -> None:
        self._add("output", text, step="result", id=call.id)

    def restart_from(self, handover: str, charge: int | None) -> None:
        self._add("note", handover, charge, step="compaction")

    def _add(self, kind: str, words: str, charge: int | None = None, /, **data: Any) -> None:
        data.pop("text", None)
        self._transcript.append(kind, words, data, charge)
        self._apply(words, data)

    def _apply(self, text: str, data: Json) -> None:
        step = data["step"]
        self.awaits_answer = step == "reply" and not data["calls"]
        if step == "system":
            self.system = text
            self._unmeasured += most_tokens(text)
            return
        if step == "compaction":
            self.items, self.log, self.steps, self.directions = [], [], 0, 0
            self._measured, self._unmeasured = 0, most_tokens(self.system)
            self._extend([self._api_format.user(f"{self.task}\n\n{text}")])
        elif step == "user":
            self.task, self.directions = self.task or text, self.directions + data.get("is_direction", False)
            self._extend([self._api_format.user(text)])
        elif step == "reply":
            self._apply_reply(data)
        elif step == "start":
            self.started.add(data["id"])
        else:
            del self.pending[data["id"]]
            self._extend([self._api_format.result(data["id"], text)])
        self.log.append(f"[{step}]\n{text}")

    def _apply_reply(self, reply: Json) -> None:
        self.replies.append(reply)
        self.steps += reply["ending"] != "context_full"
        self.pending, self.started = {call["id"]: Call(**call) for call in reply["calls"]}, set()
        self._extend(reply["items"])
        if usage := reply["usage"]:
            self._measured, self._unmeasured = usage["input"] + (usage["output"] if reply["items"] else 0), 0

    def _extend(self, items: list[Json]) -> None:
        self.items += items
        self._unmeasured += most_tokens(items)
