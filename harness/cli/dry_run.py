"""`run --dry-run`: every check that `run` makes, and the most that the campaign can cost."""

import math
from pathlib import Path
from typing import Any

from harness.campaign import Operator, Plan, check, make_plan
from harness.campaign.plan import first_caps
from harness.cli.console import out, print_json, progress_bars, say
from harness.cli.tables import plain, table
from harness.config.campaign import Config
from harness.store import Store
from harness.text import inert


def rehearse(config: Config, folder: Path, db: str, as_json: bool) -> None:
    plan = make_plan(config)
    with progress_bars() as progress:
        baselines = check(plan, db, Operator(say, progress), folder).baselines
    if "://" not in db and Path(db).exists() and Path(db).stat().st_size:
        Store(db).close()
    bounds = worst_costs(plan, len(baselines))
    sandbox = plan.backend.name if plan.backend else None
    if as_json:
        print_json(
            {"profile": config.profile, "sandbox": sandbox, "baselines": [each.name for each in baselines], **bounds}
        )
        return
    out.print(inert(f"Profile: {config.profile}, with {plan.profile.evaluation.model}"))
    out.print(inert(f"Baselines: {', '.join(each.name for each in baselines) or 'none'}"))
    out.print(f"Sandbox: {sandbox or 'none'}, network {config.sandbox.network}\n")
    costs = table("At most", "Submissions", "One call", "Agents", "Attackers", "Together", right=range(1, 6))
    for name, row in {**bounds["lineups"], "Baselines": bounds["setup"], "Campaign": bounds["most"]}.items():
        dollars = (
            f"${row[key]:,.2f}" if key in row else "" for key in ("call_usd", "agents_usd", "attackers_usd", "usd")
        )
        costs.add_row(plain(name), f"{row.get('submissions', '')}", *dollars, style="bold" * (row is bounds["most"]))
    out.print(costs)
    if held := plan.grading_cost.usd:
        out.print(f"\nEach submission holds ${held:,.2f} for its attacker until it is graded.")
    for name, row in bounds["lineups"].items():
        if max(row["call_usd"], held) > row["cap_usd"]:
            say(f"{name}: the dollar cap is below the worst case of one call or grading. It may pause early.", "yellow")
    out.print("\nEvery check passed. Nothing was spent or written.")


def worst_costs(plan: Plan, baselines: int) -> dict[str, Any]:
    """An agent can work until its cap. An attacker's work is fixed by the profile, unless the cap comes first."""
    caps = first_caps(plan)

    def cap(lineup: str | None, name: str) -> float:
        return min(
            (value for owner in (lineup, None) if (value := caps[owner].get(name)) is not None), default=math.inf
        )

    def capped(lineup: str | None, agents: float, attackers: float) -> dict[str, float]:
        costs = {"agents_usd": agents, "attackers_usd": attackers, "usd": agents + attackers}
        return {name: min(cost, cap(lineup, "usd")) for name, cost in costs.items()}

    lineups = {}
    for name in plan.agents:
        submissions, call = int(cap(name, "submissions")), plan.worst_call.get(name, 0.0)
        # In its sandbox an LLM agent can call the attacker too, at its own cost.
        pays = call or (name in plan.worst_call and plan.grading_cost.usd)
        lineups[name] = {"submissions": submissions, "call_usd": call, "cap_usd": cap(name, "usd")}
        lineups[name] |= capped(name, cap(name, "usd") if pays else 0.0, submissions * plan.grading_cost.usd)
    setup = capped(None, 0.0, plan.preparation_cost.usd + baselines * plan.grading_cost.usd)
    most = {key: min(sum(row[key] for row in (setup, *lineups.values())), cap(None, "usd")) for key in setup}
    submissions = int(min(sum(row["submissions"] for row in lineups.values()), cap(None, "submissions")))
    return {"lineups": lineups, "setup": setup, "most": most | {"submissions": submissions}}
