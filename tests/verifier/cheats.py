"""Turns a class of the gallery into a submission."""

from pathlib import Path

from schemes.spec import SchemeSpec, read_spec

GALLERY = Path(__file__).parent / "gallery"
RACE = Path(__file__).parents[2] / "configs" / "schemes" / "race.py"
PROFILE = str(Path(__file__).parent / "profile.yaml")


def spec_of(name, **overrides):
    """`name` is `module.Class` in the gallery, or a preset."""
    module, _, kind = name.partition(".")
    if module not in {path.stem for path in GALLERY.glob("*.py")}:
        return read_spec(name)
    files = {
        "scheme.py": f"import {module}\nclass Submitted({module}.{kind}): pass\n".encode(),
        f"{module}.py": (GALLERY / f"{module}.py").read_bytes(),
        "race.py": RACE.read_bytes(),
    }
    return SchemeSpec(name, files, overrides)


def failed(checks):
    return {check.name for check in checks if not check.passed}
