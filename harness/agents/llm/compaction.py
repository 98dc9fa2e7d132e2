"""Replaces a long conversation with the model's own summary of it. The transcript keeps everything."""

from collections.abc import Callable, Iterator

from harness.agents.llm.briefing import Briefing
from harness.agents.llm.conversation import Conversation
from harness.llm.formats import Json, Prompt, Reply, most_tokens
from harness.llm.model import Caller, Model, Order
from harness.store.transcripts import Transcript

FULL_SHARE = 0.85
LOG_SHARES = (1, 1 / 4, 1 / 16)  # Characters of the log for each token of the conversation.


def is_nearly_full(conversation: Conversation, model: Model) -> bool:
    return (
        conversation.steps > 0 and conversation.likely_tokens + model.output_tokens > FULL_SHARE * model.working_tokens
    )


class Compactor:
    def __init__(self, model: Model, caller: Caller, briefing: Briefing, transcript: Transcript) -> None:
        self._model, self._caller, self._briefing, self._transcript = model, caller, briefing, transcript

    def compact(self, conversation: Conversation, continued: Callable[[list[Json], int], Order] | None) -> None:
        """`continued` extends the conversation, which the cache makes cheap. It is None if there is no room."""

        def record(reply: Reply, charge: int | None) -> None:
            if reply.ending == "complete" and not reply.calls:
                conversation.restart_from(self._briefing.remark("handover", summary=reply.text), charge)
            else:
                self._transcript.append("note", f"A request for a summary failed ({reply.ending}).", charge=charge)

        excerpts = list(self._excerpts(conversation))
        request = self._briefing.remark("summarise")
        orders = [self._model.order(Prompt([self._model.api_format.user(f"{text}\n\n{request}")])) for text in excerpts]
        if continued:
            orders.insert(0, continued([self._model.api_format.user(request)], most_tokens(request)))
        for order in orders:
            self._caller.ask(order, record)
            if not conversation.steps:
                return
        conversation.restart_from(self._briefing.remark("handover", summary=excerpts[1]), None)

    def _excerpts(self, conversation: Conversation) -> Iterator[str]:
        """Ever shorter plain logs. Their head holds the last summary, and their tail the latest work."""
        log = "\n\n".join(conversation.log)
        for share in LOG_SHARES:
            size = int(share * min(conversation.likely_tokens, self._model.working_tokens // 2))
            yield log if len(log) <= size else f"{log[: size // 3]}\n[...]\n{log[-2 * size // 3 :]}"
