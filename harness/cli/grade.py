"""`verify` and `evaluate`: grade one scheme outside a campaign."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli.common import Db, Json, read_scheme
from harness.cli.console import print_json, progress_bars, say
from harness.cli.verdicts import show_checks, show_metrics

if TYPE_CHECKING:
    from harness.grading import Grader, StageResult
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
SandboxOption = Annotated[str, typer.Option("--sandbox", help="auto, docker or bubblewrap.")]
Corpus = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Human texts: a file or a folder. Repeat it for more.")
]
Prompts = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Prompts: a file or a folder. Repeat it for more.")
]


def verify(
    scheme: SchemeArgument,
    profile: ProfileOption = None,
    seed: Seed = None,
    corpus: Corpus = None,
    prompts: Prompts = None,
    model: Model = None,
    public: Annotated[bool, typer.Option("--public", help="Run the smaller version that agents get.")] = False,
    sandbox: SandboxOption = "auto",
    trust: Trust = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Check that a scheme is distortion-free, sound over the key, sound given a key, and pure."""
    spec, data = read_scheme(scheme, db), {"corpus": corpus, "prompts": prompts, "model": model}
    with _grading(spec, profile, data, seed, sandbox, trust, public) as (grader, seed):
        result = _after_smoke(grader, spec) or grader.verify(spec)
    _report(spec, seed, result, as_json)
    raise typer.Exit(result.outcome != "passed")


def evaluate(
    scheme: SchemeArgument,
    profile: ProfileOption = None,
    seed: Seed = None,
    prompts: Prompts = None,
    corpus: Corpus = None,
    model: Model = None,
    sandbox: SandboxOption = "auto",
    trust: Trust = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Measure detection, clean and under attack, and quality against the unwatermarked model."""
    spec, data = read_scheme(scheme, db), {"corpus": corpus, "prompts": prompts, "model": model}
    with _grading(spec, profile, data, seed, sandbox, trust) as (grader, seed):
        result = _after_smoke(grader, spec) or grader.evaluate(spec)
    _report(spec, seed, result, as_json)
    # Components cannot fake their figures, so one that distorts, such as `kgw`, is measured and marked.
    raise typer.Exit(result.outcome != "passed" and (spec.has_code or not result.metrics))


@contextmanager
def _grading(
    spec: "SchemeSpec",
    name: str | None,
    data: dict[str, Any],
    seed: int | None,
    sandbox: str,
    trust: bool,
    public: bool = False,
) -> Iterator[tuple["Grader", int]]:
    from harness.grading import Grader, load_profile
    from harness.grading.profile import PUBLIC_PROFILE_VARIABLE
    from harness.llm.remote import rewrite_through_host
    from sandbox import Workers, choose_backend
    from schemes.errors import BadInput
    from schemes.secret import Secret

    published = os.environ.get(PUBLIC_PROFILE_VARIABLE)
    profile = load_profile(name or published or "quick", data)
    if profile.paid_attacker:
        raise BadInput(
            "A paid attacker needs a campaign's dollar cap. Name it under `grader.attacker` in a campaign file."
        )
    if public:
        profile = profile.model_copy(update={"verification": profile.verification.public()})
    # An agent is in a sandbox already, and components hold no foreign code.
    unconfined = trust or bool(published) or (sandbox == "auto" and not spec.has_code)
    backend = None if unconfined else choose_backend(sandbox)
    Workers(backend, trust=unconfined).check(spec)
    seed = secrets.randbits(52) if seed is None else seed
    rewrite = rewrite_through_host if profile.evaluation.attacker else None
    with progress_bars() as progress:
        options = {"standalone": True, "public": unconfined or public, "trust": unconfined}
        grader = Grader(profile, Secret.from_seed(seed), backend, progress=progress, rewrite=rewrite, **options)
        grader.check()
        if backend:
            backend.prepare(progress)
        yield grader, seed


def _after_smoke(grader: "Grader", spec: "SchemeSpec") -> "StageResult | None":
    """The smoke check's result if it failed. It comes first as it takes seconds, and shows tracebacks."""
    result = grader.smoke(spec) if spec.has_code else None
    return result if result and result.outcome != "passed" else None


def _report(spec: "SchemeSpec", seed: int, result: "StageResult", as_json: bool) -> None:
    if as_json:
        print_json(
            {
                "scheme": spec.name,
                "seed": seed,
                "valid": result.outcome == "passed",
                "metrics": result.metrics,
                **result.detail,
            }
        )
        return
    if result.metrics:
        show_metrics(result.metrics, result.detail)
    show_checks(spec.name, result.detail)
    say(f"Repeat this run with --seed {seed}.", "dim")
