"""The `automark` command. Commands import what is slow when they run, so that the others start at once."""

import gc
import io
import logging
import sys
import traceback
from importlib import import_module

import typer

from harness.cli.console import Warnings, discard, say
from harness.endpoint import in_a_sandbox
from schemes.errors import BadInput, Fault, SchemeFailure

REJECTED, BAD_INPUT, FAULT = 1, 2, 3
# For each audience, its commands and their modules. A command is the function or the Typer app of its name.
_COMMANDS = {
    "Research": {"init": "init", "run": "run", "resume": "run", "verify": "grade", "evaluate": "grade"}
    | {name: name for name in ("compare", "ablate", "steer", "report")},
    "Browse": {"schemes": "schemes", "components": "schemes"},
    "Review": {"leaderboard": "results", "history": "results", "show": "results"}
    | {name: name for name in ("view", "diff", "export", "disqualify")},
    "Operate": {"budget": "budget", "stop": "budget", "doctor": "doctor", "image": "image"},
    "Deploy": {"keygen": "deploy", "generate": "deploy", "detect": "deploy", "audit": "audit"},
    "In an agent's sandbox": {"submit": "submit"},
}
_FOR_AGENTS = {"verify", "evaluate", "compare", "submit", "schemes", "components"}
_FOR_AGENTS |= {"leaderboard", "history", "show", "diff", "budget"}


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Agents write LLM watermarks; a private pipeline verifies and evaluates them.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # They print local variables, which may hold keys.
    )
    for panel, commands in _COMMANDS.items():
        for name, module in commands.items():
            command = getattr(import_module(f"{__name__}.{module}"), name)
            hidden = in_a_sandbox() and name not in _FOR_AGENTS
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel, hidden=hidden)
            else:
                app.command(name, rich_help_panel=panel, hidden=hidden)(command)
    return app


def main() -> None:
    gc.set_threshold(50_000)  # At the usual 700, a fifth of the start-up goes on collecting nothing.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks a character shows its escape.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.lastResort = Warnings(logging.WARNING)
    try:
        build_app()(prog_name="automark")
    except SystemExit as leaving:
        if not isinstance(leaving.__context__, BrokenPipeError):  # Typer gives 1 to a stream that `head` cuts short.
            raise
    except BadInput as error:
        _fail(error, BAD_INPUT)
    except SchemeFailure as error:
        _fail(f"{error}\n{error.detail}".strip(), REJECTED)
    except (Fault, OSError) as error:
        _fail(error, FAULT)
    except Exception:
        # Python's own status would be 1, which means that a scheme was rejected.
        _fail(f"A bug in automark.\n{traceback.format_exc()}", FAULT)
    finally:
        try:
            sys.stdout.flush()
        except BrokenPipeError:
            discard(sys.stdout)


def _fail(message: object, status: int) -> None:
    say(f"Error: {message}", "red")
    sys.exit(status)
