"""`doctor`: tries each piece that a campaign needs, on its own, so that one run names all that is missing."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

from harness.cli.common import Db, Json
from harness.cli.console import out, print_json
from harness.cli.run import AgentOption, ConfigFile, ProfileOption
from harness.cli.tables import plain, table
from harness.lookup import DEFAULT_DB
from harness.text import inert
from schemes.errors import BadInput, Fault

if TYPE_CHECKING:
    from harness.config.campaign import Config

LEAST_FREE_BYTES = 2 << 30
Probe = tuple[str, bool, Callable[[], str]]  # A piece, whether this campaign needs it, and how to try it.


def doctor(
    config: ConfigFile = None,
    agent: AgentOption = None,
    profile: ProfileOption = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="Also grade a tiny job on the GPUs or the cluster.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Check this machine for a campaign, and name each missing piece with its fix. It calls no paid API."""
    from harness.config.campaign import read_config

    findings: list[dict[str, Any]] = []
    for name, needed, probe in _probes(read_config(config, agent, profile), db or DEFAULT_DB, gpu):
        try:
            findings.append({"name": name, "ok": True, "needed": needed, "detail": probe()})
        except (BadInput, Fault, OSError) as problem:
            findings.append({"name": name, "ok": False, "needed": needed, "detail": str(problem)})
    missing = [finding["name"] for finding in findings if finding["needed"] and not finding["ok"]]
    if as_json:
        print_json({"ready": not missing, "checks": findings})
    else:
        report = table("", "Piece", "")
        report.show_header = False
        for each in findings:
            mark = (
                Text("ok", "green")
                if each["ok"]
                else Text("MISSING", "red")
                if each["needed"]
                else Text("absent", "yellow")
            )
            report.add_row(mark, plain(each["name"]), inert(each["detail"]))
        out.print(report)
        out.print(inert(f"\nNot ready: {', '.join(missing)}." if missing else "\nReady to run."), style="bold")
    raise typer.Exit(3 if missing else 0)


def _probes(config: Config, db: str, gpu: bool) -> Iterator[Probe]:
    from harness.campaign.plan import dollar_cap
    from harness.grading import load_profile
    from sandbox import BACKENDS, choose_backend

    profile = load_profile(config.profile, config.grader).aiming_at(config.aim)
    if gpu and not (profile.gpus or profile.ray):
        profile = profile.model_copy(update={"gpus": list(range(profile.evaluation.tensor_parallel))})
    backend = cache(partial(choose_backend, config.sandbox.backend))

    def llm_agent(name: str) -> str:
        from harness.agents.llm import preflight
        from harness.campaign.access import prove_access

        lineup = config.named_lineups()[name]
        dearest, sandbox = preflight(lineup.agent, dollar_cap(config, lineup), backend()), backend()
        assert sandbox
        prove_access(sandbox, "automark-doctor", Path())
        return f"It can write its workspace and submit. One call costs at most ${dearest:,.2f}."

    def attacker() -> str:
        from harness.llm.rewriter import attacker_model

        assert profile.paid_attacker
        return attacker_model(profile.paid_attacker).settings.model

    def grading() -> str:
        from harness.grading import Grader
        from schemes.secret import Secret

        rewrite = _no_rewrite if profile.paid_attacker else None
        with closing(Grader(profile, Secret.fresh(), backend() if profile.ray else None, rewrite=rewrite)) as grader:
            grader.check()
        return f"{profile.evaluation.model}, the attackers, the corpus and the prompts."

    for name in BACKENDS:
        yield name, config.sandbox.backend == name, partial(_backend, name)
    yield "database", True, partial(_database, db)
    yield "disk", True, _disk
    if gpus := sorted({*profile.gpus, *config.sandbox.gpus}):
        yield "GPUs", True, partial(_gpus, gpus)
    yield "models and data", True, grading
    if profile.paid_attacker:
        yield "attacker", True, attacker
    for name, lineup in config.named_lineups().items():
        if lineup.agent.api != "search":
            yield f"agent {name}", True, partial(llm_agent, name)
    if gpu:
        from harness.cli.doctor_gpu import agents_engine, trial_grading

        if config.sandbox.gpus:
            yield "agents' GPUs", True, lambda: agents_engine(profile, config.sandbox, backend())
        yield "trial grading", True, lambda: trial_grading(profile, backend())


def _no_rewrite(instructions: object) -> list[str | None]:
    raise Fault("`doctor` calls no attacker.")


def _backend(name: str) -> str:
    from sandbox import why_unavailable

    if problem := why_unavailable(name):
        raise Fault(problem)
    return "It can confine agents and their schemes."


def _database(db: str) -> str:
    from harness.store import Store

    if "://" not in db and not Path(db).exists() and Path(db).parent.is_dir():
        return f"{db} will be created."
    with Store(db) as store:
        return store.name


def _disk() -> str:
    from schemes.paths import CACHE_VARIABLE, cache_folder

    free = shutil.disk_usage(cache_folder()).free
    if free < LEAST_FREE_BYTES:
        raise Fault(f"{cache_folder()} has {free / 2**30:.1f} GiB free. Make room, or move it with {CACHE_VARIABLE}.")
    return f"{free / 2**30:,.0f} GiB free for the cache, {cache_folder()}."


def _gpus(wanted: list[int]) -> str:
    import torch

    from evaluator.engines.gpus import GIB, memory_of

    sizes = {gpu: memory_of(gpu) / GIB for gpu in wanted}
    return ", ".join(f"{torch.cuda.get_device_name(gpu)} ({size:.0f} GiB)" for gpu, size in sizes.items())
