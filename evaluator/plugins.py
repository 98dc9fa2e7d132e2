"""A researcher's own Python file, named in the configuration. Unlike a scheme it is trusted, and runs in the grader."""

import ast
import hashlib
import re
import runpy
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from schemes.errors import BadInput, Fault, SchemeFailure


def is_plugin(entry: str) -> bool:
    """Whether an entry of `attacks` or `metrics` is a file, and not a built-in name."""
    return entry.endswith(".py")


def name_of(entry: str) -> str:
    """What results are listed under: a built-in name, or a file's stem."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name := Path(entry).stem):
        raise BadInput(f"Rename {entry}: its stem names a result, and takes lower-case letters, digits and _.")
    return name


def explanation_of(file: str) -> str:
    """The first paragraph of a plug-in's docstring, if it has one. The file is not run."""
    try:
        docstring = ast.get_docstring(ast.parse(_read(file))) or ""
    except SyntaxError as error:
        raise BadInput(f"The plug-in {file} raised {error!r}.") from None
    return " ".join(docstring.partition("\n\n")[0].split())


def _read(file: str | Path) -> bytes:
    try:
        return Path(file).expanduser().read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read the plug-in {file}: {error.strerror}.") from None


class Plugin:
    """One function of a file. A mistake in it is the researcher's to mend, and never counts against a scheme."""

    def __init__(self, path: str | Path, function: str) -> None:
        self.path, self.name, self._function_name = Path(path).expanduser(), name_of(str(path)), function
        self.digest = hashlib.sha256(_read(path)).hexdigest()
        _ = self._function

    def __call__(self, *arguments: Any) -> Any:
        return self._blaming_the_file(self._function, *arguments)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        function = self._blaming_the_file(runpy.run_path, str(self.path)).get(self._function_name)
        if not callable(function):
            raise BadInput(f"The plug-in {self.path} must define a function `{self._function_name}`.")
        return function

    def _blaming_the_file(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except SchemeFailure, Fault:  # From a runner that the file was given.
            raise
        except Exception as error:
            raise BadInput(f"The plug-in {self.path} raised {error!r}.") from error
