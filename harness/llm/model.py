"""A model behind an API, and the one path by which a paid call is made: reserve, send, record, settle."""

import logging
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from harness.budget import Account, Cost, Reservation
from harness.config.models import ModelSettings
from harness.llm.access import find_access
from harness.llm.chat import Chat
from harness.llm.formats import ApiFormat, Json, Prompt, Reply, Unfinished, most_tokens
from harness.llm.messages import Messages
from harness.llm.prices import Tariff, has_long_cache, maker
from harness.llm.responses import Responses
from harness.llm.transport import BUSY, CallFailed, Transport
from schemes.errors import BadInput, Fault

DEFAULT_CONTEXT_TOKENS = 128_000
DEFAULT_OUTPUT_TOKENS = 32_000
TEMPLATE_TOKENS = 256  # What a server may put around a prompt,
TOOL_TEMPLATE_TOKENS = 2_048  # and around one with tools.
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60.0
OUTAGE_SECONDS = 3_600.0
MOST_BILLED_FAILURES = 4
FIRST_CONTACT_ATTEMPTS = 3  # A server that has never answered is more likely misnamed than down.
NONSENSE = (LookupError, TypeError, ValueError, AttributeError)  # What reading JSON of the wrong shape raises.
# Events that come before the model has written anything. An overload can still follow them.
EMPTY_EVENTS = {"response.created", "response.queued", "response.in_progress", "response.failed", "keepalive"}
EMPTY_EVENTS |= {"message_start", "ping", "error"}
log = logging.getLogger(__name__)

Record = Callable[[Reply, int | None], None]  # Takes a reply, and the id of the charge that paid for it.


@dataclass(frozen=True)
class Order:
    """A request, with bounds on the tokens that it can be billed for."""

    body: Json
    input_tokens: int
    output_tokens: int
    headers: Mapping[str, str] = field(default_factory=dict)


class Model:
    """A model behind an API. Building one checks its settings, price and key, and sends nothing."""

    def __init__(
        self, settings: ModelSettings, default_output_tokens: int = DEFAULT_OUTPUT_TOKENS, is_agent: bool = True
    ) -> None:
        self.settings, self.name = settings, str(settings.model)
        # An attacker's prompts never recur, and Codex CLI builds its own requests.
        long_cache = settings.api == "responses" and is_agent and has_long_cache(settings)
        self.api_format = _api_format(settings.api, self.name, long_cache)
        if settings.effort and settings.effort not in self.api_format.efforts:
            raise BadInput(f"`effort` for {self.name} must be one of {', '.join(self.api_format.efforts)}.")
        self.tariff = Tariff(settings, keeps_for_an_hour=long_cache or isinstance(self.api_format, Messages))
        self.access = find_access(settings, self.api_format.sdk)
        self.transport = Transport(self.api_format, self.access, settings.call_seconds)
        self.was_reached = False
        self.context_tokens = settings.context_tokens or self.tariff.context_window or DEFAULT_CONTEXT_TOKENS
        # A conversation is summarised before it passes this.
        self.working_tokens = settings.context_tokens or self.tariff.cheap_tokens or self.context_tokens
        self.output_tokens = settings.max_output_tokens or min(default_output_tokens, self.context_tokens // 4)
        if self.output_tokens > self.context_tokens // 2:
            raise BadInput(f"`max_output_tokens` must be at most half of `context_tokens`, {self.context_tokens:,}.")

    def order(self, prompt: Prompt, input_tokens: int | None = None) -> Order:
        """Prepare a request. `input_tokens` bounds the prompt's size; by default its bytes are counted."""
        body = self.api_format.body(prompt, self.name, self.settings.effort, self.output_tokens)
        template = TOOL_TEMPLATE_TOKENS if prompt.tools else TEMPLATE_TOKENS
        return Order(body, (input_tokens or most_tokens(body)) + template, self.output_tokens)

    def worst(self, input_tokens: int, output_tokens: int) -> Cost:
        """The most that a call of this size can cost. A prompt beyond the model's window is refused unbilled."""
        window = max(self.tariff.context_window or input_tokens, self.context_tokens)
        return self.tariff.worst(min(input_tokens, window), output_tokens)


class Caller:
    """Makes a model's calls on one account. Safe between threads."""

    def __init__(
        self,
        model: Model,
        account: Account,
        purpose: Literal["agent", "attacker"],
        guard: Callable[[], object] = lambda: None,  # Raises to forbid the next attempt.
    ) -> None:
        self._model, self._account, self._purpose, self._guard = model, account, purpose, guard

    def ask(self, order: Order, record: Record = lambda *_: None) -> Reply:
        """Make a call and return its reply. Unlike in `send`, an overflow or a refusal is a reply like any other."""
        try:
            return self.send(order, record)[0]
        except CallFailed as failure:
            if not (reply := failure.reply):
                raise BadInput(f"{self._model.name} rejected the request: {failure.message}") from None
            record(reply, None)
            return reply

    def send(self, order: Order, record: Record) -> tuple[Reply, list[Json]]:
        """Make a call, with retries. Return the reply and its events; `record` gets it before the charge is settled.

        Raises `CallFailed` if the API rejects this request, and `BadInput` or `Fault` if it would fail any.
        """
        give_up, attempt, billed_failures = 0.0, 0, 0
        while True:
            try:
                return self._attempt(order, record)
            except CallFailed as failure:
                if not failure.transient:
                    raise self._blame(failure) from None
                give_up = give_up or time.monotonic() + OUTAGE_SECONDS
                attempt += 1
                self._model.was_reached |= failure.sent
                billed_failures += failure.maybe_billed
                backoff = min(FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 20), LONGEST_WAIT_SECONDS)
                wait = max(failure.retry_after, backoff * random.uniform(0.5, 1))
                unreachable = not self._model.was_reached and attempt == FIRST_CONTACT_ATTEMPTS
                where = f"{self._model.name} at {self._model.access.base_url}"
                if unreachable or billed_failures == MOST_BILLED_FAILURES or time.monotonic() + wait > give_up:
                    raise Fault(f"{where} failed {attempt} times, last with {failure.message!r}.") from None
                log.warning("%s failed with %r. Trying again in %.0f s.", where, failure.message, wait)
                self._account.cancellation.sleep(wait)

    def _attempt(self, order: Order, record: Record) -> tuple[Reply, list[Json]]:
        model, events = self._model, []
        model.transport.connect()
        worst = model.worst(order.input_tokens, order.output_tokens)
        with self._account.reserve(worst, model.name, self._purpose) as reservation:
            try:
                self._guard()  # Only now, since a reservation can wait for hours.
            except Exception:
                reservation.settle(Cost())
                raise
            sent_at = datetime.now(UTC)
            try:
                for event in model.transport.stream(order.body, order.headers, self._account.cancellation.check):
                    events.append(event)
                reply = _read(model.api_format, events, order.output_tokens)
            except CallFailed as failure:
                if failure.status == 200 and BUSY.search(failure.message) and not any(map(_shows_work, events)):
                    failure.status = 429  # A rate limit can arrive inside a stream, before the model has begun.
                self._settle_failure(reservation, failure, events, order)
                failure.message = model.access.hide_key(failure.message)
                raise
            self._model.was_reached = True
            record(reply, reservation.id)
            if reply.usage:
                reservation.settle(model.tariff.cost(reply.usage, sent_at), vars(reply.usage))
            return reply, events

    def _settle_failure(self, reservation: Reservation, failure: CallFailed, events: list[Json], order: Order) -> None:
        if not failure.maybe_billed:
            reservation.settle(Cost())
            return
        with suppress(*NONSENSE):
            if usage := self._model.api_format.usage_so_far(events):
                usage = replace(usage, output=order.output_tokens)
                reservation.settle(self._model.tariff.cost(usage), vars(usage) | {"broken": True})

    def _blame(self, failure: CallFailed) -> Exception:
        if failure.reply or failure.status in (400, 422):
            return failure
        key = self._model.access.key_variable
        fix = f"the key in {key} and its credit" if key else "`api_key_env`, since no key was sent"
        return BadInput(
            f"{self._model.access.base_url} answered {failure.status}: {failure.message!r}. "
            f"Check `model`, `base_url` and {fix}."
        )


def _shows_work(event: object) -> bool:
    return not isinstance(event, dict) or str(event.get("type")) not in EMPTY_EVENTS


def _read(api_format: ApiFormat, events: list[Json], output_tokens: int) -> Reply:
    try:
        return api_format.read(events, output_tokens)
    except Unfinished as error:
        raise CallFailed(f"the stream ended before the reply did {error}".strip(), 200) from None
    except NONSENSE as error:
        raise CallFailed(f"the stream is not in the format of this `api` ({error!r})", 200) from None


def _api_format(api: str, model: str, long_cache: bool) -> ApiFormat:
    if api == "chat":
        return Chat(maker(model))
    return Messages() if api in ("anthropic", "claude-code") else Responses(long_cache)
