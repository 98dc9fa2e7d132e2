"""Runs Codex CLI or Claude Code inside the sandbox. They keep their own conversation, in the workspace."""

import shlex
from dataclasses import replace

from harness.agents.base import SOCKET, WORKSPACE, AgentContext, Ending
from harness.agents.llm.briefing import Briefing
from harness.agents.llm.endings import WRAP_UP_REPLIES
from harness.agents.llm.programs import Program
from harness.cancellation import Cancellation, Interrupted, Stopped
from harness.llm.gateway import ROUTE, Gateway
from harness.llm.model import Model
from harness.store.directions import Direction
from sandbox import CommandResult, SandboxDied
from schemes.errors import Fault

INSTALLED = "/opt/program"
NO_TIME_LIMIT = 366 * 86_400  # The campaign's caps end it.
MOST_CRASHES = 5


class _WrappedUp(Interrupted):
    """The agent has had its last words."""


class _Steered(Interrupted):
    """The researcher has a new direction. A program takes no message while it runs, so it is started again."""


class ExternalAgent:
    def __init__(self, model: Model, program: Program) -> None:
        self._model, self._program = model, program
        self._mounts = program.mounts(INSTALLED)

    def run(self, context: AgentContext) -> Ending:
        while not (ending := _ending(context)):
            try:
                result, gateway = self._run_once(context)
            except _WrappedUp:
                return Ending.SUBMITTED
            except _Steered:
                continue
            if not gateway.replies:
                cause = gateway.last_rejection or result.output[-1000:]
                raise Fault(f"`{self._program.command}` ended before its first reply: {cause!r}")
            outcome = {"exit_status": result.exit_status, "refused": gateway.replies[-1]["ending"] == "refused"}
            words = f"{self._program.command} exited with status {result.exit_status}.\n{result.output}"
            context.transcript.append("note", words, outcome)
        return ending

    def _run_once(self, context: AgentContext) -> tuple[CommandResult, Gateway]:
        """`over` ends the gateway's calls with the program, and the program with the gateway."""
        with context.cancellation.child() as over, context.open_sandbox(mounts=self._mounts) as sandbox:
            directions = context.directions()
            gateway = self._gateway(context, over, len(directions))
            context.endpoint.add_route(ROUTE, gateway.route)
            try:
                with over.calling(sandbox.close):
                    result = sandbox.run(self._command(context, gateway, directions), NO_TIME_LIMIT)
            except SandboxDied:
                context.cancellation.check()
                over.check()
                raise
            else:
                over.check()
                return result, gateway
            finally:
                over.fire(Stopped())

    def _gateway(self, context: AgentContext, over: Cancellation, directions: int) -> Gateway:
        def guard() -> None:
            if sum(reply["wrap_up"] for reply in gateway.replies) >= WRAP_UP_REPLIES:
                raise _WrappedUp
            if len(context.directions()) > directions:
                raise _Steered

        gateway = Gateway(self._model, replace(context.account, cancellation=over), context.transcript, guard)
        return gateway

    def _command(self, context: AgentContext, gateway: Gateway, directions: list[Direction]) -> str:
        briefing, resumed = Briefing(context), bool(gateway.replies)
        system = briefing.render("system.md")
        prompt = briefing.remark("restarted") if resumed else briefing.render("task.md")
        prompt = "\n\n".join([prompt, *(briefing.remark("direction", direction=own) for own in directions)])
        for text in (prompt,) if resumed else (system, prompt):
            context.transcript.append("prompt", text)
        script = briefing.render(
            self._program.script,
            installed=INSTALLED,
            home=f"{WORKSPACE}/.agents/{context.facts.number}",
            model=self._model,
            window=gateway.true_window or self._model.settings.context_tokens,
            system=system,
            prompt=prompt,
            resumed=resumed,
        )
        forward = f"python -P -m harness.llm.forwarder {SOCKET} {ROUTE} /tmp/start.sh"
        return f"printf %s {shlex.quote(script)} > /tmp/start.sh && exec {forward}"


def _ending(context: AgentContext) -> Ending | None:
    """Read from the transcript, so that a resume starts no program that had already ended."""
    exits = [event.data for event in context.transcript.read() if event.kind == "note" and event.data]
    crashes = sum(outcome["exit_status"] != 0 for outcome in exits)
    if exits and not context.account.left().submissions:
        return Ending.SUBMITTED
    if exits and exits[-1]["refused"]:
        return Ending.REFUSED
    if crashes >= MOST_CRASHES:
        return Ending.STUCK
    # A program that stops with submissions left is asked once to go on.
    return Ending.FINISHED if len(exits) - crashes > 1 else None
