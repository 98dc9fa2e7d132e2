"""A researcher's own checks: each a file with `check(open_runner, materials, secret) -> (passed, summary)`."""

import numpy as np

from evaluator.plugins import Plugin
from schemes.errors import BadInput
from schemes.runner import OpenRunner
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.report import Check


def load_checks(files: list[str]) -> list[Plugin]:
    """Load each file once."""
    plugins = [Plugin(file, "check") for file in dict.fromkeys(files)]
    names = [plugin.name for plugin in plugins]
    for plugin in plugins:
        if names.count(plugin.name) > 1:
            raise BadInput(f"Rename {plugin.path}: another check has that name.")
    return plugins


def run_check(plugin: Plugin, open_runner: OpenRunner, materials: Materials, secret: Secret) -> Check:
    """Run one of them on a scheme."""
    match verdict := plugin(open_runner, materials, secret.child(plugin.name)):
        case (bool() | np.bool_() as passed, str(summary)):
            return Check(f"own_{plugin.name}", bool(passed), summary)  # So that none passes for a built-in check.
    raise BadInput(f"The check {plugin.path} must return (passed, summary), and returned a {type(verdict).__name__}.")
