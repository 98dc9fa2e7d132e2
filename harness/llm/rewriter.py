"""A paid attacker: rewrites many texts at once, with every call in the ledger."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

from pydantic import TypeAdapter, ValidationError

from harness.budget import Account, Cost
from harness.config.models import DirectApi, ModelSettings
from harness.endpoint.server import Request, Response
from harness.llm.formats import Prompt
from harness.llm.model import Caller, Model, Order
from harness.llm.prices import maker
from harness.llm.remote import MOST_INSTRUCTIONS
from schemes.errors import BadInput, Fault

CONCURRENT_CALLS = 32
OUTPUT_TOKENS = 2_048
MOST_INSTRUCTION_CHARACTERS = 50_000


def attacker_model(settings: ModelSettings) -> Model:
    """The model of a paid attacker. This checks its settings, price and key, and sends nothing."""
    if settings.api not in get_args(DirectApi):
        raise BadInput(f"An attacker's `api` must be one of {', '.join(get_args(DirectApi))}.")
    if maker(settings.model) == "deepseek" and settings.api != "anthropic" and not settings.effort:
        settings = settings.model_copy(update={"effort": "none"})  # By default its thinking uses up the reply.
    return Model(settings, OUTPUT_TOKENS, is_agent=False)


def worst_case(settings: ModelSettings, count: int, instruction_bytes: int) -> Cost:
    """The most that `count` rewrites can cost, if no call has to be sent again."""
    model = attacker_model(settings)
    order = _order(model, "x" * instruction_bytes)
    each = model.worst(order.input_tokens, order.output_tokens)
    return Cost(each.usd * count, each.tokens * count)


class Rewriter:
    """Has a paid attacker rewrite texts, and charges `account`."""

    def __init__(self, settings: ModelSettings, account: Account) -> None:
        self._model = attacker_model(settings)
        self._account = account

    def __call__(self, instructions: Sequence[str]) -> list[str | None]:
        """Answer each instruction. An empty, refused or cut-off answer is None."""
        with self._account.cancellation.child() as failed, ThreadPoolExecutor(CONCURRENT_CALLS) as pool:
            # After a failure no call starts, but those under way finish, and so settle below their worst case.
            caller = Caller(self._model, self._account, "attacker", failed.check)

            def rewrite(instruction: str) -> str | None:
                failed.check()
                try:
                    reply = caller.ask(_order(self._model, instruction))
                except Exception as error:
                    failed.fire(error)
                    raise
                return reply.text.strip() or None if reply.ending == "complete" else None

            try:
                return list(pool.map(rewrite, instructions))
            except KeyboardInterrupt:
                failed.fire(Fault("Interrupted."))
                raise

    def worst_case(self, count: int, instruction_bytes: int) -> Cost:
        return worst_case(self._model.settings, count, instruction_bytes)

    def route(self, request: Request) -> Response:
        """Serves `remote.rewrite_through_host`, at `remote.ROUTE`."""
        try:
            instructions = TypeAdapter(list[str]).validate_json(request.body)
        except ValidationError:
            raise BadInput("Send a JSON list of instructions.") from None
        if len(instructions) > MOST_INSTRUCTIONS or any(len(i) > MOST_INSTRUCTION_CHARACTERS for i in instructions):
            raise BadInput(
                f"Send at most {MOST_INSTRUCTIONS:,} instructions of {MOST_INSTRUCTION_CHARACTERS:,} characters."
            )
        return Response.json(self(instructions))


def _order(model: Model, instruction: str) -> Order:
    return model.order(Prompt([model.api_format.user(instruction)]), len(instruction.encode(errors="replace")))
