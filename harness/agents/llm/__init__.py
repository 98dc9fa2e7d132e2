"""Agents that are language models: our own loop, and the makers' programs behind a metering gateway."""

from harness.agents.base import Agent
from harness.agents.llm.builtin import BuiltinAgent
from harness.agents.llm.external import ExternalAgent
from harness.agents.llm.programs import PROGRAMS
from harness.config.models import ModelSettings
from harness.llm.model import Model
from sandbox import Backend
from schemes.errors import BadInput


def make_agent(settings: ModelSettings) -> Agent:
    """Checks the price, the key and any program, and sends nothing."""
    model = Model(settings)
    return ExternalAgent(model, PROGRAMS[settings.api]) if settings.api in PROGRAMS else BuiltinAgent(model)


def preflight(settings: ModelSettings, usd_cap: float | None, backend: Backend | None) -> float:
    """Check all that can be checked for free. Return the most dollars that one call can cost, with a full context."""
    model = Model(settings)
    dearest = model.worst(model.context_tokens, model.output_tokens).usd
    if dearest and usd_cap is None:
        raise BadInput(f"{model.name} costs money, so it needs a cap. Add `budget: {{usd: DOLLARS}}`.")
    if backend is None:
        raise BadInput(f"{model.name} runs commands, so it needs a sandbox. Install Docker or bubblewrap.")
    make_agent(settings)
    return dearest
