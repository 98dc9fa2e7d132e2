"""When an agent is over."""

from harness.agents.base import Ending
from harness.agents.llm.conversation import Conversation

WRAP_UP_REPLIES = 10  # After its last submission an agent may tidy up and write notes, but not go on spending.
MOST_NUDGES = 3
MOST_USELESS_REPLIES = 5  # In a row.


def ending_of(conversation: Conversation, submissions_left: float) -> Ending | None:
    replies = conversation.replies
    if not replies:
        return None
    said_done = [reply["ending"] == "complete" and not reply["calls"] for reply in replies]
    if not submissions_left and (said_done[-1] or sum(reply["wrap_up"] for reply in replies) >= WRAP_UP_REPLIES):
        return Ending.SUBMITTED
    # Models often stop to report progress, so only the second such reply in a row counts.
    if said_done[-1] and (said_done[-2:] == [True, True] or sum(said_done) > MOST_NUDGES):
        return Ending.FINISHED
    if replies[-1]["ending"] == "refused":
        return Ending.REFUSED
    cannot_shrink = conversation.awaits_answer and replies[-1]["ending"] == "context_full" and not conversation.steps
    useless = [not reply["useful"] for reply in replies[-MOST_USELESS_REPLIES:]]
    return Ending.STUCK if cannot_shrink or sum(useless) == MOST_USELESS_REPLIES else None
