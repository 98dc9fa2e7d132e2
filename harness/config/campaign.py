"""The settings of a campaign file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from evaluator.metrics import CLEAN, strict
from harness.config.models import ModelApi, ModelSettings
from harness.config.paths import with_paths_resolved
from harness.objective import Objective
from schemes.documents import Settings, read_settings, validate
from schemes.errors import unknown

Api = Literal["search", ModelApi]


def _number(value: Any) -> Any:
    """YAML reads `yes` as a truth value, which would pass for 1, and `2e6` as text."""
    if isinstance(value, bool):
        raise ValueError("Give a number.")
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


Count = Annotated[int, Field(ge=0, le=10**15), BeforeValidator(_number)]
Amount = Annotated[float, Field(ge=0, le=10**9), BeforeValidator(_number)]
Positive = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_number)]
Size = Annotated[float, Field(gt=0, le=10**6), BeforeValidator(_number)]
Percent = Annotated[Amount, BeforeValidator(lambda value: value.rstrip("% ") if isinstance(value, str) else value)]
_LINEUP_NAME = re.compile(r"\w[\w.-]{0,39}")


class AgentSettings(ModelSettings):
    """Who writes a line-up's schemes."""

    api: Api = "search"  # type: ignore[assignment]  # `search` is the built-in search, which needs no model.
    model: str = ""  # The model's name, as its API knows it.
    brief: Path | None = None  # A text file with the researcher's own directions, which is added to the prompt.
    start_from: Positive | None = None  # The id of a submission in the same database, for the agent to build on.

    @field_validator("api", mode="before")
    @classmethod
    def _known_api(cls, api: Any) -> str:
        if str(api).lower() not in get_args(Api):
            raise unknown("api", api, get_args(Api))
        return api.lower()

    @model_validator(mode="after")
    def _model_matches_api(self) -> Self:
        if self.api != "search" and not self.model:
            raise ValueError(f"The {self.api} agent needs a `model`.")
        if self.api == "search" and self.model:
            raise ValueError("The search agent uses no model. Set `api` to the API that serves it, or remove `model`.")
        return self


class BudgetSettings(Settings):
    """Caps on spending. Those on one agent, when set for the campaign, are defaults for each line-up."""

    submissions: Count | None = None  # The most schemes that the campaign or the line-up may submit.
    usd: Amount | None = None  # The most dollars that it may spend.
    tokens: Count | None = None  # The most tokens that its paid calls may use.
    hours: Amount | None = None  # The longest that it may run.
    first_agent_submissions: Positive = 4  # How many schemes a line-up's first agent may submit.
    later_agent_submissions: Positive = 1  # How many each agent after it may submit.
    agent_usd: Amount | None = None  # An agent is replaced when it has spent this many dollars,
    agent_tokens: Count | None = None  # or used this many tokens,
    agent_hours: Amount | None = None  # or worked for this long.
    idle_agents: Positive = 3  # A line-up ends when this many agents in a row submit nothing.


class LineupSettings(Settings):
    """A line-up is a series of agents of one kind, each of which takes over from the last."""

    agent: AgentSettings = Field(default_factory=AgentSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)  # Its own caps, within the campaign's.


class SandboxSettings(Settings):
    """Where agents' commands and submitted code run."""

    backend: Literal["auto", "docker", "bubblewrap"] = "auto"  # `auto` takes the first of the two that works.
    network: Literal["none", "internet"] = "none"  # What agents can reach. A scheme under test never has a network.
    gpus: list[Count] = Field(default_factory=list)  # Leased to agents, in equal shares for the line-ups.
    workspace_gib: Size = 20  # The quota of each line-up's workspace. One file may take half of it.
    memory_gib: Size | None = None  # For each agent. By default 16, and room to load the profile's models.


class ObjectiveSettings(Settings):
    """What a campaign aims at. It names metrics, which `harness.grading` checks against the profile."""

    # The metric that ranks, and that which the Pareto front trades it with. By default robustness and quality.
    rank: list[str] = Field(default_factory=list, max_length=2)
    limits: dict[str, Percent] = Field(default_factory=dict, max_length=32)  # The worst that each metric may be.

    @field_validator("rank", mode="before")
    @classmethod
    def _one_or_two(cls, rank: Any) -> Any:
        return [rank] if isinstance(rank, str) else rank

    @model_validator(mode="after")
    def _strictness_has_a_price(self) -> Self:
        names = {*self.rank, *self.limits}
        if strict(CLEAN) not in names and (named := [name for name in names if name.startswith(strict(""))]):
            raise ValueError(
                f"A strict test that passes nothing would do best on {min(named)}. "
                f"Add a limit such as `{strict(CLEAN)}: 90`."
            )
        return self


class Config(Settings):
    """A whole campaign file."""

    profile: str = "quick"  # The name or the file of the profile that schemes are graded under.
    baselines: list[str] | None = None  # Schemes to grade before any agent starts. By default the profile's.
    objective: ObjectiveSettings = Field(default_factory=ObjectiveSettings)
    agent: AgentSettings | None = None  # For a campaign with one line-up.
    lineups: dict[str, LineupSettings] = Field(default_factory=dict, max_length=64)  # For several, by name.
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    # Overrides the profile. It is checked as `GraderSettings` by `harness.grading`, which is slow to import.
    grader: dict[str, Any] = Field(default_factory=dict)

    @field_validator("baselines", mode="before")
    @classmethod
    def _one_or_many(cls, baselines: Any) -> Any:
        return [baselines] if isinstance(baselines, str) else baselines

    @model_validator(mode="after")
    def _one_way_to_name_agents(self) -> Self:
        if self.agent and self.lineups:
            raise ValueError("Give `agent` for one line-up or `lineups` for several, not both.")
        for name in self.lineups:
            if not _LINEUP_NAME.fullmatch(name):
                raise ValueError(f"The line-up name {name!r} must be at most 40 letters, digits, dots and hyphens.")
        return self

    @property
    def aim(self) -> Objective:
        return Objective.from_json(self.objective.model_dump())

    def named_lineups(self) -> dict[str, LineupSettings]:
        """The campaign's line-ups by name. A lone `agent` is a line-up named after its model."""
        agent = self.agent or AgentSettings()
        return self.lineups or {agent.model or agent.api: LineupSettings(agent=agent)}


def read_config(path: Path | None, agent: str | None = None, profile: str | None = None) -> Config:
    """Read a campaign file, or take the defaults if there is none. `agent` and `profile` override it."""
    written = read_settings(path, "campaign file", example="profile: quick") if path else {}
    for name, setting in (("profile", "profile"), ("grader", "")):
        if path and name in written:
            written[name] = with_paths_resolved(written[name], path.parent, setting)
    return validate(Config, _overridden(written, agent, profile), str(path or "The command line"))


def overridden(config: Config, agent: str | None, profile: str | None) -> Config:
    """Apply the command line's `--agent` and `--profile` to settings that are already read."""
    return validate(Config, _overridden(config.model_dump(exclude_unset=True), agent, profile), "The command line")


def _overridden(data: dict[str, Any], agent: str | None, profile: str | None) -> dict[str, Any]:
    """`agent` is `API` or `API:MODEL`."""
    if profile:
        data["profile"] = with_paths_resolved(profile, Path(), "profile")
    if agent:
        api, _, model = agent.partition(":")
        data.pop("lineups", None)
        written = data.get("agent")
        # Another API's address, key and price must not carry over.
        kept = written if isinstance(written, dict) and written.get("api") == api else {}
        data["agent"] = kept | {"api": api} | ({"model": model} if model else {})
    return data
