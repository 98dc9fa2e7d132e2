"""A Pareto-guided search over the component library. It needs no LLM, and is the control that an LLM must beat."""

from harness.agents.search.agent import SearchAgent

__all__ = ["SearchAgent"]
