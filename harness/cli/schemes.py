"""`automark schemes` and `automark components`: what a scheme can be, and what it can be made of."""

import json
from typing import Any

from rich import box
from rich.table import Table

from harness.cli.common import Json
from harness.cli.console import out, print_json
from schemes.documents import parse_yaml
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


def components(as_json: Json = False) -> None:
    """List the components by stage, with their parameters and what they combine with."""
    from schemes.components.listing import listing

    parts = listing()
    if as_json:
        print_json(parts)
        return
    for stage in dict.fromkeys(part["stage"] for part in parts):
        table = Table("No.", stage.title(), "Description", box=box.HORIZONTALS, show_lines=True, expand=True)
        table.columns[1].width, table.columns[2].ratio = max(len(part["name"]) for part in parts), 1
        for part in parts:
            if part["stage"] == stage:
                table.add_row(str(part["number"] or ""), part["name"], "\n".join(_lines(part)))
        out.print(table)
    out.print("The numbers are those of the AutoMark paper's 42. Components combine unless a line says otherwise.")


def _preset(name: str) -> dict[str, Any]:
    definition = parse_yaml(read_spec(name).files[COMPONENT_FILE], name)
    definition.pop("name", None)
    return {"name": name, "description": definition.pop("description", ""), "definition": definition}


def _lines(part: dict[str, Any]) -> list[str]:
    parameters = ", ".join(f"{name}={json.dumps(value)}" for name, value in part["parameters"].items())
    needs = ["the model at detection"] * part["needs_model"] + [" or ".join(names) for names in part["needs"]]
    labelled = {"Parameters": parameters, "Needs": "; and ".join(needs), "Not with": ", ".join(part["excludes"])}
    return [part["description"], *(f"{label}: {text}" for label, text in labelled.items() if text)]
