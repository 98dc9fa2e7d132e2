"""Who writes the schemes."""

from typing import TYPE_CHECKING

from harness.config.campaign import AgentSettings

if TYPE_CHECKING:
    from harness.agents.base import Agent


def make_agent(settings: AgentSettings) -> Agent:
    """The kind of agent that the settings' `api` names."""
    if settings.api == "search":
        from harness.agents.search import SearchAgent

        return SearchAgent()
    from harness.agents import llm

    return llm.make_agent(settings)
