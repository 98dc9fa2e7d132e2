"""`automark schemes` and `automark components`: what a scheme can be, and what it can be made of."""

import json
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from harness.cli.common import Json
from harness.cli.console import out, print_json
from schemes.documents import parse_yaml
from schemes.errors import unknown
from schemes.spec import COMPONENT_FILE, preset_names, read_spec


def schemes(as_json: Json = False) -> None:
    """List the preset schemes."""
    presets = [_preset(name) for name in preset_names()]
    if as_json:
        print_json(presets)
        return
    table = Table("Scheme", "Description", box=box.SIMPLE_HEAD, pad_edge=False)
    table.columns[0].no_wrap = True
    for preset in presets:
        table.add_row(preset["name"], preset["description"])
    out.print(table, "Any of them takes overrides, as in core:context.width=4,multiplier=20.")


def components(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME…]", help="Components to describe in full.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the components by stage. With names, give their formulas, parameters and what they combine with."""
    from schemes.components.listing import listing

    parts = {part["name"]: part for part in listing()}
    wanted = [name.lower().replace("_", "-") for name in names or ()]
    if missing := [name for name in wanted if name not in parts]:
        raise unknown("component", missing[0], parts)
    if as_json:
        print_json([parts[name] for name in wanted or parts])
        return
    for part in map(parts.__getitem__, wanted):
        number = f", number {part['number']} of the AutoMark paper's 42" if part["number"] else ""
        out.print(Text.assemble((part["name"], "bold"), f" ({part['stage']}{number})"), *_lines(part), "", sep="\n")
    for stage, own in groupby(() if wanted else parts.values(), key=itemgetter("stage")):
        out.print(stage.title(), style="bold")
        for part in own:
            out.print(f"  {part['name']}: {part['summary']}", soft_wrap=True)
    if not wanted:
        out.print("\n`automark components NAME` gives one's formula, its parameters and what it combines with.")


def _preset(name: str) -> dict[str, Any]:
    definition = parse_yaml(read_spec(name).files[COMPONENT_FILE], name)
    definition.pop("name", None)
    return {"name": name, "description": definition.pop("description", ""), "definition": definition}


def _lines(part: dict[str, Any]) -> list[str]:
    parameters = ", ".join(f"{name}={json.dumps(value)}" for name, value in part["parameters"].items())
    needs = ["the model at detection"] * part["needs_model"] + [" or ".join(names) for names in part["needs"]]
    labelled = {"Parameters": parameters, "Needs": "; and ".join(needs), "Not with": ", ".join(part["excludes"])}
    return [part["description"], *(f"{label}: {text}" for label, text in labelled.items() if text)]
