"""`automark ablate`: swap one component at a time, and show what each swap changes."""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from harness.cli.common import Db, Json
from harness.cli.console import out, print_json, progress_bars
from harness.cli.grade import Prompts
from harness.lookup import DEFAULT_DB
from harness.text import inert

_HEADINGS = {"substitution": "subst.", "back_translation": "back-tr.", "paraphrase": "paraph.", "robustness": "mean"}
_KINDS = {
    "rate": "percent detected",
    "evidence": "mean −log10 p, before the multiplier",
    "quality": "perplexity, and Self-BLEU in percent",
}


def ablate(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="An ablation file, such as configs/ablation.yaml.")],
    prompts: Prompts = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Swap one component at a time, and measure each against a reference. Run it again to resume."""
    from harness.ablation.config import read_ablation
    from harness.ablation.run import Ablation
    from harness.store import Store

    settings, studies = read_ablation(config)
    with progress_bars() as progress:
        ablation = Ablation(settings.model_copy(update={"prompts": prompts or settings.prompts}), studies, progress)
        with Store(db or DEFAULT_DB, create=True) as store:
            report = ablation.run(store)
    if as_json:
        print_json(report)
        return
    for study in report["studies"]:
        for kind in _KINDS:
            out.print(_table(study, kind))
    out.print(
        "Under each value is its paired difference from the reference, ± its 95% margin; * marks those clear of 0."
    )


def _table(study: dict[str, Any], kind: str) -> Table:
    names = list(study["variants"][0]["means"][kind])
    title = inert(f"{study['name']}, against {study['reference']}: {_KINDS[kind]}")
    title += f", p ×{study['multiplier']:g}" if kind == "rate" else ""
    table = Table("Scheme", title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.collapse_padding, table.columns[0].overflow = True, "fold"
    for name in names:
        table.add_column(_HEADINGS.get(name, inert(name)), justify="right", overflow="fold")
    for row in [*study["variants"], *study["comparisons"]]:
        label = row["name"] if "means" in row else f"{row['name']} − {row['against']}"
        table.add_row(Text(inert(label, one_line=True)), *(_cell(row, kind, name) for name in names))
    if kind == "quality":
        unmarked = study["variants"][0]["measured"]["unwatermarked"]
        table.add_row("no watermark", *(f"{fmean(unmarked[name]):.1f}" for name in names))
    for row in study["variants"] if kind == "rate" else ():
        for attack, fidelity in row["measured"]["attacks"].items():
            if fidelity["failed"]:
                note = f"{inert(row['name'])}: {fidelity['failed']} failed under {attack}, and count as missed. "
                table.caption, table.caption_justify = f"{table.caption or ''}{note}", "left"
    return table


def _cell(row: dict[str, Any], kind: str, name: str) -> Text:
    digits = 0 if kind == "rate" else 1
    lines = [Text(f"{row['means'][kind][name]:.{digits}f}", "bold")] if "means" in row else []
    if row["difference"]:
        value, low, high = row["difference"][kind][name].values()
        clear = low > 0 or high < 0
        lines.append(Text(f"{value:+.{digits}f}±{high - value:.{digits}f}{'*' * clear}", "" if clear else "dim"))
    return Text("\n").join(lines)
