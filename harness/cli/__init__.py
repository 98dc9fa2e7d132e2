"""The `automark` command. Commands import what is slow when they run, so that the others start at once."""

import sys
import traceback

import typer

from harness.cli.console import say
from schemes.errors import BadInput, Fault, SchemeFailure

REJECTED, BAD_INPUT, FAULT = 1, 2, 3


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Agents write LLM watermarks; a private pipeline verifies and evaluates them.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # They print local variables, which may hold keys.
    )
    return app


def main() -> None:
    try:
        build_app()(prog_name="automark")
    except BadInput as error:
        _fail(error, BAD_INPUT)
    except SchemeFailure as error:
        _fail(f"{error}\n{error.detail}".strip(), REJECTED)
    except (Fault, OSError) as error:
        _fail(error, FAULT)
    except Exception:
        # Python's own status would be 1, which means that a scheme was rejected.
        _fail(f"A bug in automark.\n{traceback.format_exc()}", FAULT)


def _fail(message: object, status: int) -> None:
    say(f"Error: {message}", "red")
    sys.exit(status)
