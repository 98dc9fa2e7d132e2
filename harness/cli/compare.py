"""`compare`: which of some schemes is the more robust, and by how much."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from evaluator.metrics import FORGERIES, Method
from evaluator.results import Estimate
from harness.cli.common import Db, Json
from harness.cli.console import out, print_json, say
from harness.cli.grade import ConfigOption, Forgery, Gpus, Model, ProfileOption, Prompts, SandboxOption, Trust, Usd
from harness.cli.tables import plain, table
from harness.cli.verdicts import show_forgeries
from harness.lookup import read_scheme
from harness.text import inert
from schemes.errors import BadInput

if TYPE_CHECKING:
    from evaluator.screening.comparison import Comparison

MOST_SCHEMES = 200


def compare(
    schemes: Annotated[
        list[str],
        typer.Argument(
            metavar="A B [C…]",
            help="Presets, YAML or Python files, folders or submissions' ids, with overrides as in core:multiplier=2.",
        ),
    ],
    profile: ProfileOption = None,
    prompts: Prompts = None,
    replies: Annotated[
        int | None, typer.Option(metavar="N", min=2, max=100_000, help="By default the profile's `bank_replies`.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes the keys and every draw. The bank stays the same.")] = 0,
    method: Annotated[
        Method | None, typer.Option(case_sensitive=False, help="By default planted, if that is exact for every scheme.")
    ] = None,
    forgery: Forgery = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each reply's results to a .csv or .jsonl file.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Let --save replace a file.")] = False,
    model: Model = None,
    config: ConfigOption = None,
    gpus: Gpus = None,
    usd: Usd = None,
    sandbox: SandboxOption = None,
    trust: Trust = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Compare schemes' robustness on the same replies and attacks. Once the bank exists, that takes seconds."""
    from evaluator.screening import comparison
    from harness.cli.standalone import Standalone
    from harness.export.destination import drafted

    if not 2 <= len(schemes) <= MOST_SCHEMES:
        raise BadInput(f"Name from 2 to {MOST_SCHEMES} schemes, as in `automark compare core default`.")
    if save and save.suffix.lower() not in (".csv", ".jsonl"):
        raise BadInput(f"--save takes a file whose name ends in .csv or .jsonl, not {save.name}.")
    specs = [read_scheme(scheme, db) for scheme in schemes]
    overrides = {"prompts": prompts, "model": model, "gpus": gpus, "forgery": forgery}
    job = Standalone(specs, config, profile, overrides, seed, usd, db)
    job.profile = job.profile.for_a_bank_alone()
    with drafted(save, False, force) if save else nullcontext() as draft:
        with job.grader(sandbox, trust, needs_corpus=False) as grader:
            found = comparison.compare(grader.lab, specs, replies or job.profile.bank_replies, method)
        if save and draft:
            _save(found, draft, as_csv=save.suffix.lower() == ".csv")
    if as_json:
        print_json(found.to_json() | {"profile": job.profile_name, "seed": job.seed})
    else:
        _show(found)
    if save:
        say(f"Each reply's results are in {save}.", "dim")


def _save(found: Comparison, path: Path, as_csv: bool) -> None:
    from harness.export.cells import csv_writer

    with path.open("w", encoding="utf-8-sig" if as_csv else "utf-8", newline="") as file:
        if not as_csv:
            file.writelines(json.dumps(row) + "\n" for row in found.rows())
            return
        write = csv_writer(file)
        write(["scheme", "reply", "prompt", "condition", "detected", "p_values"])
        for row in found.rows():
            write((row | {"p_values": " ".join(f"{p:.6g}" for p in row["p_values"])}).values())


def _show(found: Comparison) -> None:
    metrics = [result.metric for name, result in found.schemes[0].results.items() if name not in FORGERIES]
    listing = table("Scheme", *(inert(metric.heading) for metric in metrics), right=range(1, 1 + len(metrics)))
    for scheme, gaps in zip(found.schemes, [None, *found.differences], strict=True):
        cells = [Text(f"{scheme.results[metric.name].value:.1f}") for metric in metrics]
        mean = next(iter(scheme.results.values()))
        cells[0] = Text.assemble((cells[0].plain, "bold"), (f" ± {(mean.high - mean.low) / 2:.1f}", "dim"))
        listing.add_row(plain(scheme.name, "bold"), *cells)
        if gaps:
            changes = (_gap(gaps[metric.name], with_margin=metric == mean.metric) for metric in metrics)
            listing.add_row(Text("  difference", "dim"), *changes)
    out.print(listing, "")
    for scheme in found.schemes:
        if scheme.stealing:
            out.print(plain(scheme.name, "bold"))
            show_forgeries(scheme.results, scheme.stealing)
    for verdict in found.verdicts():
        out.print(inert(verdict, one_line=True))
    notes = [
        f"Figures are the percent of {found.replies:,} {found.method} replies that is detected, as a mean over keys.",
        *found.obstacles,
        "Robustness is the mean over the attacks.",
        "Repeats estimates how many points Self-BLEU-3 lies above the model's.",
        "Differences are from the first scheme, with a * if clear of the noise. ± gives a 95% interval.",
    ]
    out.print("\n" + inert(" ".join(notes), one_line=True), style="dim")


def _gap(gap: Estimate, with_margin: bool) -> Text:
    margin = f" ± {gap.high - gap.value:.1f}" * with_margin
    return Text(f"{'*' * gap.excludes_zero}{gap.value:+.1f}{margin}", "" if gap.excludes_zero else "dim")
