"""The built-in agent: a model, a shell, and one loop."""

from collections.abc import Sequence
from hashlib import sha256

from harness.agents.base import AgentContext, Ending
from harness.agents.llm.briefing import Briefing
from harness.agents.llm.compaction import Compactor, is_nearly_full
from harness.agents.llm.conversation import Conversation
from harness.agents.llm.endings import ending_of
from harness.agents.llm.shell_tool import SHELL, read_command
from harness.llm.formats import Call, Json, Prompt, Reply
from harness.llm.model import Caller, Model, Order
from sandbox import CommandResult, Sandbox, SandboxDied
from schemes.errors import BadInput

MOST_OUTPUT_BYTES = 16_000


class BuiltinAgent:
    def __init__(self, model: Model) -> None:
        self._model = model

    def run(self, context: AgentContext) -> Ending:
        with context.open_sandbox() as sandbox:
            return _Loop(self._model, context, sandbox).run()


class _Loop:
    def __init__(self, model: Model, context: AgentContext, sandbox: Sandbox) -> None:
        self._model, self._context, self._sandbox = model, context, sandbox
        self._briefing = Briefing(context)
        self._conversation = Conversation(context.transcript, model.api_format)
        # An empty command raises if the sandbox has died, and then nothing more is paid for.
        self._caller = Caller(model, context.account, "agent", guard=lambda: self._run("", 30))
        self._compactor = Compactor(model, self._caller, self._briefing, context.transcript)

    def run(self) -> Ending:
        conversation = self._conversation
        if not conversation.system:
            conversation.set_system(self._briefing.render("system.md"))
        if not conversation.task:
            conversation.say(self._briefing.render("task.md"))
        while True:
            for call in list(conversation.pending.values()):
                conversation.answer(call, self._carry_out(call))
            if ending := ending_of(conversation, self._context.account.left().submissions):
                return ending
            last = conversation.replies[-1]["ending"] if conversation.awaits_answer else None
            if last == "context_full" or is_nearly_full(conversation, self._model):
                self._compactor.compact(conversation, None if last == "context_full" else self._order)
            elif last in ("complete", "cut_off", "malformed"):
                conversation.say(self._briefing.remark(last))
            for direction in self._context.directions()[conversation.directions :]:
                conversation.direct(self._briefing.remark("direction", direction=direction))
            self._caller.ask(self._order(), self._record)

    def _order(self, more: Sequence[Json] = (), more_tokens: int = 0) -> Order:
        conversation = self._conversation
        cache_key = sha256(conversation.task.encode(errors="replace")).hexdigest()[:32]
        prompt = Prompt([*conversation.items, *more], conversation.system, [SHELL], cache_key)
        return self._model.order(prompt, conversation.most_tokens and conversation.most_tokens + more_tokens)

    def _record(self, reply: Reply, charge: int | None) -> None:
        if reply.ending == "context_full" and not self._conversation.replies:
            raise BadInput(f"The briefing does not fit the context of {self._model.name}: {reply.text!r}.")
        useful = any(map(read_command, reply.calls))
        self._conversation.hear(reply, charge, useful=useful, wrap_up=not self._context.account.left().submissions)

    def _carry_out(self, call: Call) -> str:
        command = read_command(call)
        if command is None:
            return self._briefing.remark("bad_call")
        if call.id in self._conversation.started:
            return self._briefing.remark("interrupted")
        self._conversation.start(call, command.command)
        return self._briefing.remark("output", result=self._run(command.command, command.seconds))

    def _run(self, script: str, seconds: float) -> CommandResult:
        most_bytes = min(MOST_OUTPUT_BYTES, self._model.context_tokens // 4)
        try:
            return self._sandbox.run(script, seconds, most_output_bytes=most_bytes)
        except SandboxDied:
            self._context.cancellation.check()  # A cancellation closes the sandbox, and is then the true reason.
            raise
