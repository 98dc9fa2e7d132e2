"""`automark ablate`: swap one component at a time, and show what each swap changes."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from evaluator.metrics import Method
from evaluator.results import Estimate
from harness.cli.common import Db, Json
from harness.cli.console import out, print_json, progress_bars
from harness.cli.grade import Prompts
from harness.lookup import DEFAULT_DB
from harness.text import inert

if TYPE_CHECKING:
    from harness.ablation.report import StudyReport
    from harness.ablation.statistics import Differences, Scale

_UNITS = {
    "rate": "percent detected",
    "evidence": "mean −log10 p, before the multiplier",
    "quality": "quality metrics, each in its own unit",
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
    from harness.ablation.statistics import Scale
    from harness.store import Store

    settings, studies = read_ablation(config)
    with progress_bars() as progress:
        ablation = Ablation(settings.model_copy(update={"prompts": prompts or settings.prompts}), studies, progress)
        with Store(db or DEFAULT_DB, create=True) as store:
            report = ablation.run(store)
    if as_json:
        print_json(report.to_json())
        return
    for study in report.studies:
        for scale in Scale:
            out.print(_table(study, scale))
    out.print(
        "Under each value is its paired difference from the reference, ± its 95% margin; * marks those clear of 0."
    )


def _table(study: StudyReport, scale: Scale) -> Table:
    outline, first = study.outline, study.variants[0]
    names = list(first.scores[scale])
    title = inert(f"{outline.name}, against {outline.reference}: {_UNITS[scale]}")
    title += f", p ×{outline.multiplier:g}" if scale == scale.RATE else ""
    table = Table("Scheme", title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.collapse_padding, table.columns[0].overflow = True, "fold"
    for name in names:
        table.add_column(inert(study.metrics[name].heading), justify="right", overflow="fold")

    def add_row(label: str, means: dict[str, float], difference: Differences | None) -> None:
        cells = (_cell(means.get(name), difference[scale][name] if difference else None, scale) for name in names)
        table.add_row(Text(inert(label, one_line=True)), *cells)

    for variant in study.variants:
        add_row(variant.labels.name, variant.means[scale], variant.difference)
    for comparison in study.comparisons:
        add_row(f"{comparison.name} − {comparison.against}", {}, comparison.difference)
    if scale == scale.QUALITY:
        add_row("no watermark", {name: own.mean() for name, own in first.measured.unwatermarked.items()}, None)
    if scale == scale.RATE:
        table.caption, table.caption_justify = inert(" ".join(_notes(study))), "left"
    return table


def _notes(study: StudyReport) -> Iterator[str]:
    """How the rates were made, and where attacks failed. Planted variants share their attacks."""
    planted = [variant for variant in study.variants if variant.measured.method == Method.PLANTED]
    generated = {variant.labels.name: variant for variant in study.variants if variant not in planted}
    if planted:
        yield f"Rates are planted, except for {', '.join(generated)}." if generated else "Rates are planted."
    for name, variant in ({"The bank": planted[0], **generated} if planted else generated).items():
        for attack, fidelity in variant.measured.attacks.items():
            if fidelity.failed:
                yield f"{name}: {fidelity.failed} of {fidelity.texts} failed under {attack}, and count as missed."


def _cell(mean: float | None, difference: Estimate | None, scale: Scale) -> Text:
    digits = 0 if scale == scale.RATE else 1
    lines = [] if mean is None else [Text(f"{mean:.{digits}f}", "bold")]
    if difference:
        value, margin, clear = difference.value, difference.high - difference.value, difference.excludes_zero
        lines.append(Text(f"{value:+.{digits}f}±{margin:.{digits}f}{'*' * clear}", "" if clear else "dim"))
    return Text("\n").join(lines)
