"""Everything that can be settled and checked before a campaign spends anything."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import grading
from harness.agents import make_agent
from harness.agents.base import Agent
from harness.budget import Cost
from harness.config.campaign import Config, LineupSettings
from harness.grading import Profile, load_profile
from sandbox import BACKENDS, Backend, choose_backend, why_unavailable
from schemes.errors import BadInput
from schemes.spec import SchemeSpec, read_spec

MOST_BRIEF_BYTES = 200_000
GraderFactory = Callable[..., "grading.Grader"]
Limits = dict[str, float | None]


@dataclass
class Plan:
    """A campaign's settings, with the profile, sandbox and agents that they name."""

    config: Config
    profile: Profile
    backend: Backend | None
    agents: dict[str, Agent]  # By line-up.
    make_grader: GraderFactory
    worst_call: dict[str, float] = field(default_factory=dict)  # Dollars, for each line-up with a model.
    preparation_cost: Cost = field(default_factory=Cost)  # The most that a paid attacker can cost, once a campaign,
    grading_cost: Cost = field(default_factory=Cost)  # and for each scheme.

    @property
    def has_a_search(self) -> bool:
        return any(lineup.agent.api == "search" for lineup in self.config.named_lineups().values())

    @property
    def has_llm_agents(self) -> bool:
        return bool(self.worst_call)


def make_plan(config: Config, make_grader: GraderFactory | None = None, resuming: bool = False) -> Plan:
    """Load what `config` names, and refuse settings that are unsafe or that could spend without a cap."""
    profile = load_profile(config.profile, config.grader).aiming_at(config.aim)
    if shared := sorted(set(profile.gpus) & set(config.sandbox.gpus)):
        raise BadInput(
            f"GPU {shared[0]} is in both `sandbox.gpus` and `grader.gpus`. The grader keeps its models loaded, and "
            "an agent must not share memory with private data. Give each GPU to one of them."
        )
    if profile.ray and config.sandbox.network == "internet" and os.environ.get("RAY_AUTH_MODE") != "token":
        raise BadInput(
            "An agent with a network could reach the Ray cluster, which runs any code and holds private data. Start "
            "the cluster and automark with RAY_AUTH_MODE=token, or set `sandbox.network: none`."
        )
    plan = Plan(config, profile, choose_backend(config.sandbox.backend), {}, make_grader or grading.Grader)
    for name, lineup in config.named_lineups().items():
        if lineup.agent.api != "search":
            from harness.agents.llm import preflight

            if config.sandbox.network == "internet" and plan.backend and plan.backend.name == "bubblewrap":
                raise BadInput(
                    "Under bubblewrap, an agent with the internet would share this machine's network, and could read "
                    "private evidence from the viewer on its loopback. Use Docker, or set `sandbox.network: none`."
                )
            # On resuming, the database has the caps, and `budget set` cannot remove one.
            cap = math.inf if resuming else dollar_cap(config, lineup)
            plan.worst_call[name] = preflight(lineup.agent, cap, plan.backend)
        plan.agents[name] = make_agent(lineup.agent)
    if attacker := profile.paid_attacker:
        from harness.llm.rewriter import worst_case

        rewrites = profile.rewrites_in_preparation + profile.public_rewrites(plan.has_llm_agents)
        rewrites += profile.rewrites_in_rematch(plan.has_llm_agents or bool(config.baselines))
        plan.preparation_cost = worst_case(attacker, rewrites, profile.longest_rewrite_bytes)
        plan.grading_cost = worst_case(attacker, profile.rewrites_per_evaluation, profile.longest_rewrite_bytes)
        if plan.grading_cost.usd and config.budget.usd is None and not resuming:
            raise BadInput(f"The attacker {attacker.model} costs money. Set the campaign's cap: `budget: {{usd: N}}`.")
    return plan


def dollar_cap(config: Config, lineup: LineupSettings) -> float | None:
    """The tighter of a line-up's dollar cap and the campaign's, if there is either."""
    return min((cap for cap in (lineup.budget.usd, config.budget.usd) if cap is not None), default=None)


def first_caps(plan: Plan) -> dict[str | None, Limits]:
    """The caps that a new campaign starts with: by line-up, and the campaign's own under None."""
    lineups = plan.config.named_lineups()
    campaign = plan.config.budget.model_dump(exclude_none=True)
    own = {name: lineup.budget.model_dump(exclude_unset=True, exclude_none=True) for name, lineup in lineups.items()}
    for caps in own.values():
        if len(own) > 1:  # Left to race for one pool, the fastest line-up would take it all.
            share = math.ceil(campaign["submissions"] / len(own)) if "submissions" in campaign else None
            caps.setdefault("submissions", plan.profile.submissions if share is None else share)
        elif "submissions" not in caps:
            campaign.setdefault("submissions", plan.profile.submissions)
    return dict([(None, campaign), *own.items()])


def read_baselines(plan: Plan, folder: Path) -> list[SchemeSpec]:
    names = plan.profile.baselines if plan.config.baselines is None else plan.config.baselines
    specs = list({spec.hash: spec for spec in (read_spec(name, folder) for name in names)}.values())
    for spec in specs:
        if not spec.has_code:
            from schemes.loading import from_components

            from_components(spec)
        elif not plan.backend:
            fixes = " ".join(filter(None, map(why_unavailable, BACKENDS)))
            raise BadInput(f"The baseline {spec.name} is Python code, which runs only in a sandbox. {fixes}")
    return specs


def with_multiplier(spec: SchemeSpec, grader: grading.Grader) -> SchemeSpec:
    """A baseline that states no multiplier gets the one recommended on public data, as a submission's author would."""
    from schemes.loading import document_of

    if spec.has_code or "multiplier" in document_of(spec) or (found := grader.public_multiplier(spec)) in (None, 1):
        return spec
    return replace(spec, overrides={**spec.overrides, "multiplier": found})


def read_brief(lineup: LineupSettings, folder: Path) -> str:
    if not lineup.agent.brief:
        return ""
    path = folder / lineup.agent.brief.expanduser()
    try:
        if path.stat().st_size > MOST_BRIEF_BYTES:
            raise BadInput(f"The brief {path} passes the limit of {MOST_BRIEF_BYTES:,} bytes.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read the brief {path}: {error.strerror}. `brief` names a text file.") from None
    except UnicodeError:
        raise BadInput(f"The brief {path} is not UTF-8 text. Save it as UTF-8.") from None
