"""`audit`: one deployed key's false positives on the user's own texts."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from harness.cli.common import Db, Json
from harness.cli.console import out, print_json, progress_bars
from harness.cli.deploy import Whole, read_deployment
from harness.cli.grade import SchemeArgument, Trust
from harness.text import inert
from schemes.errors import BadInput

if TYPE_CHECKING:
    from harness.deployment import Deployment
    from verifier.audit import Audit

_MOST_DOMAINS = 32


def audit(
    scheme: SchemeArgument,
    key_file: Annotated[Path, typer.Option(help="The deployed key.")],
    corpus: Annotated[list[str], typer.Option(metavar="FILE", help="Unwatermarked texts. Repeat it for more.")],
    alpha: Annotated[list[float] | None, typer.Option(help="A rate to hold. By default 0.001, 0.01 and 0.05.")] = None,
    tokenizer: Annotated[str | None, typer.Option(help="A model's name or folder. By default the key's.")] = None,
    whole: Whole = False,
    trust: Trust = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Measure one key's false-positive rate on your own texts, and find the threshold that would hold α."""
    import numpy as np

    from verifier.audit import audit as measure

    alphas = sorted(set(alpha or [0.001, 0.01, 0.05]))
    if not all(0 < level < 1 for level in alphas):
        raise BadInput("--alpha must be above 0 and below 1.")
    p_values = _p_values(read_deployment(key_file, scheme, tokenizer, db), corpus, whole, trust)
    overall = measure(np.concatenate(list(p_values.values())), alphas)
    shown = p_values if 1 < len(p_values) <= _MOST_DOMAINS else {}
    domains = {domain: measure(np.array(own), alphas) for domain, own in shown.items()}
    if as_json:
        by_domain = {domain: [asdict(level) for level in levels] for domain, levels in domains.items()}
        print_json({"texts": overall[0].texts, "levels": [asdict(level) for level in overall], "domains": by_domain})
    else:
        _show([("all", overall), *domains.items()])


def _p_values(deployment: Deployment, corpus: list[str], whole: bool, trust: bool) -> dict[str, list[float]]:
    """By domain. Each distinct text is cleaned, searched and scored just as `detect` would."""
    from evaluator.corpora import read_texts
    from harness.deployment.detection import Finder, Options, find_marks
    from harness.deployment.sources import Source

    domains = {passage.text: passage.domain for source in corpus for passage in read_texts(source)}
    sources = (Source(name=domain, text=text) for text, domain in domains.items())
    p_values = defaultdict(list)
    with deployment.open_runner(trust) as runner, progress_bars() as progress:
        for done, finding in enumerate(find_marks([Finder(deployment, runner, Options(whole=whole))], sources), 1):
            p_values[finding.source].append(finding.p_value)
            progress("Scoring", done, len(domains))
    return p_values


def _show(rows: list[tuple[str, list[Audit]]]) -> None:
    table = Table("Texts", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("α", "Flagged", "Rate", "95% interval", "Threshold"):
        table.add_column(heading, justify="right")
    for name, levels in rows:
        for level in levels:
            table.add_row(
                inert(name) if level is levels[0] else "",
                f"{level.alpha:g}",
                f"{level.flagged:,}/{level.texts:,}",
                f"{level.rate:.2%}",
                f"{level.low:.2%}–{level.high:.2%}",
                f"{level.threshold:.3g}" if level.threshold is not None else f"needs {level.texts_needed:,} texts",
                style="red" if level.exceeds_alpha else "",
            )
    out.print(table)
    exceeded = [f"{level.alpha:g}" for level in rows[0][1] if level.exceeds_alpha]
    out.print(
        f"This key flags more than α = {', '.join(exceeded)} of these texts."
        if exceeded
        else "No rate is clearly above its α."
    )
    out.print("On texts like these, `detect --alpha THRESHOLD` holds α with 95% confidence.")
