"""`verify` and `evaluate`: grade one scheme outside a campaign."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Db, Json
from harness.cli.console import print_json, say
from harness.cli.verdicts import show_stage
from harness.lookup import endpoint, open_store, read_scheme, submission_id
from harness.results.entries import results_json

if TYPE_CHECKING:
    from harness.cli.standalone import Standalone
    from harness.grading import StageResult
    from schemes.spec import SchemeSpec

SchemeArgument = Annotated[
    str,
    typer.Argument(
        metavar="SCHEME",
        help="A preset, a YAML or Python file, a folder or a submission's id, with overrides as in core:multiplier=2.",
    ),
]
ProfileOption = Annotated[str | None, typer.Option(help="quick (the default), cpu, paper, held-out, or a YAML file.")]
Seed = Annotated[
    int | None, typer.Option(help="Fixes the keys and every draw. By default a new one, which is reported.")
]
Model = Annotated[str | None, typer.Option(help="A model's name or folder, in place of the profile's.")]
Trust = Annotated[bool, typer.Option("--trust", help="Run the scheme's code unconfined, and show all its errors.")]
SandboxOption = Annotated[str | None, typer.Option("--sandbox", help="auto (the default), docker or bubblewrap.")]
Corpus = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Human texts: a file or a folder. Repeat it for more.")
]
Prompts = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Prompts: a file or a folder. Repeat it for more.")
]
ConfigOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A campaign file, for its profile, `grader` block and dollar cap.")
]
Gpus = Annotated[list[int] | None, typer.Option("--gpu", metavar="N", help="A GPU to use. Repeat it for more.")]
Forgery = Annotated[
    bool, typer.Option("--forgery", help="Also measure forgery, which takes thousands of real replies.")
]
Usd = Annotated[float | None, typer.Option(help="The most that a paid attacker may cost, in dollars.")]


def verify(
    scheme: SchemeArgument,
    profile: ProfileOption = None,
    seed: Seed = None,
    corpus: Corpus = None,
    prompts: Prompts = None,
    model: Model = None,
    public: Annotated[bool, typer.Option("--public", help="Run the smaller version that agents get.")] = False,
    config: ConfigOption = None,
    gpus: Gpus = None,
    usd: Usd = None,
    sandbox: SandboxOption = None,
    trust: Trust = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Check that a scheme is distortion-free, sound over the key, sound given a key, and pure."""
    from harness.cli.standalone import Standalone

    overrides = {"corpus": corpus, "prompts": prompts, "model": model, "gpus": gpus}
    spec = read_scheme(scheme, db)
    job = Standalone([spec], config, profile, overrides, seed, usd, db)
    with job.grader(sandbox, trust, public) as grader:
        result = job.failed_smoke(grader, spec) or grader.verify(spec)
    _report(job, spec, result, as_json)
    raise typer.Exit(result.outcome != "passed")


def evaluate(
    scheme: SchemeArgument,
    profile: ProfileOption = None,
    seed: Seed = None,
    prompts: Prompts = None,
    corpus: Corpus = None,
    forgery: Forgery = False,
    model: Model = None,
    config: ConfigOption = None,
    gpus: Gpus = None,
    usd: Usd = None,
    sandbox: SandboxOption = None,
    trust: Trust = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Measure detection, clean and under attack, and quality. A submission's result is stored beside its others."""
    from harness.cli.standalone import Standalone

    overrides = {"corpus": corpus, "prompts": prompts, "model": model, "gpus": gpus, "forgery": forgery}
    spec = read_scheme(scheme, db)
    job = Standalone([spec], config, profile, overrides, seed, usd, db)
    with job.grader(sandbox, trust) as grader:
        started = time.monotonic()
        result = job.failed_smoke(grader, spec) or grader.evaluate(spec)
        result, seconds = replace(result, run=job.settings), time.monotonic() - started
    _report(job, spec, result, as_json)  # First, so that a failing database does not lose the result.
    # With overrides it is another scheme, and an agent's own runs are no part of the record.
    if (id := submission_id(scheme)) and not endpoint(db):
        from harness.results.confirmation import record

        with open_store(db) as store:
            record(store, id, grader.protocol_hash, job.profile_name, result, seconds)
        say(f"Stored beside the campaign's result: automark show {id}", "dim")
    # Components cannot fake their figures, so one that distorts, such as `kgw`, is measured and marked.
    raise typer.Exit(result.outcome != "passed" and (spec.has_code or not result.results))


def _report(job: Standalone, spec: SchemeSpec, result: StageResult, as_json: bool) -> None:
    passed = result.outcome == "passed"
    # An evaluation's controls can show that a scheme is invalid, but only verification says that it is valid.
    valid = None if passed and not result.is_verification else passed
    if as_json:
        verdict = {"scheme": spec.name, "seed": job.seed, "valid": valid, "passed": passed}
        print_json(verdict | results_json(result.results) | result.detail)
        return
    show_stage(spec.name, result)
    if valid is None:
        say("This run did not check that the scheme is valid. `automark verify` does.", "dim")
    say(f"Repeat this run with --seed {job.seed}.", "dim")
