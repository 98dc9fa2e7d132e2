"""The campaign file."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from harness.config.models import ModelSettings
from schemes.documents import MOST_BYTES, Settings, parse_yaml, validate
from schemes.errors import BadInput, unknown

Api = Literal["search", "anthropic", "responses", "chat", "claude-code", "codex"]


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
_LINEUP_NAME = re.compile(r"\w[\w.-]{0,39}")


class AgentSettings(ModelSettings):
    api: Api = "search"  # type: ignore[assignment]
    model: str = ""
    brief: Path | None = None  # The researcher's own direction.
    start_from: Positive | None = None  # The id of an earlier submission in the same database.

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
    """At the top of the file, the first four cap the campaign and the rest are defaults for each line-up."""

    submissions: Count | None = None
    usd: Amount | None = None
    tokens: Count | None = None
    hours: Amount | None = None
    first_agent_submissions: Positive = 4
    later_agent_submissions: Positive = 1
    agent_usd: Amount | None = None
    agent_tokens: Count | None = None
    agent_hours: Amount | None = None
    idle_agents: Positive = 3  # A line-up ends when this many agents in a row submit nothing.


class LineupSettings(Settings):
    agent: AgentSettings = Field(default_factory=AgentSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)


class SandboxSettings(Settings):
    backend: Literal["auto", "docker", "bubblewrap"] = "auto"
    network: Literal["none", "internet"] = "none"
    gpus: list[Count] = Field(default_factory=list)  # Leased to agents, in equal shares for the line-ups.


class Config(Settings):
    profile: str = "quick"
    baselines: list[str] | None = None  # By default the profile's.
    agent: AgentSettings | None = None
    lineups: dict[str, LineupSettings] = Field(default_factory=dict, max_length=64)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    grader: dict[str, Any] = Field(default_factory=dict)  # Read by `harness.grading`, which is slow to import.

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

    def named_lineups(self) -> dict[str, LineupSettings]:
        """A lone `agent` is a line-up named after its model."""
        agent = self.agent or AgentSettings()
        return self.lineups or {agent.model or agent.api: LineupSettings(agent=agent)}


def read_config(path: Path | None, agent: str | None = None, profile: str | None = None) -> Config:
    data = _overridden(_read_mapping(path) if path else {}, agent, profile)
    return _anchored(validate(Config, data, str(path or "The command line")), path.parent if path else Path())


def overridden(config: Config, agent: str | None, profile: str | None) -> Config:
    return validate(Config, _overridden(config.model_dump(exclude_unset=True), agent, profile), "The command line")


def _overridden(data: dict[str, Any], agent: str | None, profile: str | None) -> dict[str, Any]:
    """`agent` is `API` or `API:MODEL`."""
    if profile:
        data["profile"] = str(Path(profile).resolve()) if Path(profile).is_file() else profile
    if agent:
        api, _, model = agent.partition(":")
        data.pop("lineups", None)
        written = data.get("agent")
        # Another API's address, key and price must not carry over.
        kept = written if isinstance(written, dict) and written.get("api") == api else {}
        data["agent"] = kept | {"api": api} | ({"model": model} if model else {})
    return data


def _anchored(config: Config, folder: Path) -> Config:
    """Make paths absolute, so that they mean the same on resuming from another folder. Names stay as they are."""

    def anchor(value: Any) -> Any:
        if isinstance(value, dict):  # Of nested settings, only plug-ins are paths.
            return {key: anchor(item) if key in ("attacks", "metrics") else item for key, item in value.items()}
        if isinstance(value, list):
            return [anchor(item) for item in value]
        if isinstance(value, str) and value and os.path.exists(path := folder / os.path.expanduser(value)):  # noqa: PTH110, PTH111
            return str(path.resolve())
        return value

    profile = anchor(config.profile) if Path(config.profile).suffix else config.profile
    return config.model_copy(update={"profile": profile, "grader": {k: anchor(v) for k, v in config.grader.items()}})


def _read_mapping(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = parse_yaml(file.read(MOST_BYTES + 1), str(path))
    except OSError as error:
        raise BadInput(f"Cannot read the campaign file {path}: {error.strerror}.") from None
    if not isinstance(data, dict):
        raise BadInput(f"{path} must hold settings, such as `profile: quick`.")
    return {key: value for key, value in data.items() if value is not None or key not in Config.model_fields}
