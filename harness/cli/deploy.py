"""`automark keygen`, `generate` and `detect`."""

import sys
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Db, Json
from harness.cli.console import print_json, progress_bars, say
from harness.cli.findings import print_as_json, print_as_lines
from harness.text import inert
from schemes.errors import BadInput

if TYPE_CHECKING:
    from harness.deployment import Deployment

_SCHEME = "A preset, a file, a folder or a submission's id."
KeyFile = Annotated[Path, typer.Option(envvar="AUTOMARK_KEY_FILE", help="The key's file.")]
KeyFiles = Annotated[
    list[Path], typer.Option(envvar="AUTOMARK_KEY_FILE", help="The key's file. Repeat it to test under several keys.")
]
Whole = Annotated[
    bool, typer.Option("--whole", help="Test each text once, as it is: no cleaning, and no search for passages.")
]
Scheme = Annotated[str | None, typer.Option(help=f"{_SCHEME} Default: the one recorded with the key, else `wordmark`.")]
Model = Annotated[
    str | None,
    typer.Option("--model", "--tokenizer", help="A hub name or a folder. Default: the one recorded with the key."),
]
Trust = Annotated[bool, typer.Option("--trust", help="Run the scheme's Python code unconfined, in this process.")]
Gpu = Annotated[int | None, typer.Option(min=0, help="Run the model on this GPU.")]


def keygen(
    key_file: KeyFile,
    scheme: Annotated[str, typer.Option(help=_SCHEME)] = "default",
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "--tokenizer", help="The model that will write the text. Default: SmolLM2-135M-Instruct."
        ),
    ] = None,
    db: Db = None,
    trust: Trust = False,
) -> None:
    """Write a new key, with its scheme and tokenizer, to a file that only you can read."""
    from evaluator.protocol import SMALL_MODEL
    from harness.deployment import make_key_file
    from schemes.keys import is_long

    made = make_key_file(key_file, scheme, model or SMALL_MODEL, db, trust)
    say(f"Wrote {key_file}, for the scheme {made.spec.name} and the tokenizer of {made.tokenizer}.")
    if not is_long(made.key):
        say("It has only 64 bits, as vLLM's own watermarks take no more. Exact p-values can give such a key away.")
    say("Back it up: without it, marked text cannot be detected.")


def generate(
    key_file: KeyFile,
    prompt: Annotated[str | None, typer.Argument(help="Default: standard input.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="A file of prompts. The replies are printed as JSON.")] = None,
    scheme: Scheme = None,
    model: Model = None,
    max_tokens: Annotated[int, typer.Option(min=1)] = 300,
    min_tokens: Annotated[int, typer.Option(min=0)] = 0,
    temperature: float = 1.0,
    top_k: Annotated[int, typer.Option(min=0, help="0 keeps every token.")] = 50,
    top_p: float = 1.0,
    raw: Annotated[bool, typer.Option("--raw", help="Continue the prompt, with no chat template.")] = False,
    seed: Annotated[int | None, typer.Option(help="Repeats a run.")] = None,
    gpu: Gpu = None,
    db: Db = None,
    trust: Trust = False,
    json: Json = False,
) -> None:
    """Write a marked reply to a prompt. Only the reply is printed."""
    from evaluator.corpora import read_texts
    from harness.deployment.models import open_engine, write_replies
    from harness.deployment.sources import read_standard_input
    from schemes.adapters.watermark import hiding
    from schemes.keys import split_key
    from schemes.sampling import Sampling
    from schemes.secret import Secret

    if prompts and prompt is not None:
        raise BadInput("Give a prompt or --prompts, not both.")
    if min_tokens > max_tokens:
        raise BadInput(f"--min-tokens ({min_tokens}) must not be above --max-tokens ({max_tokens}).")
    sampling = Sampling(temperature, top_k or None, top_p)
    deployment = read_deployment(key_file, scheme, model, db)
    if prompts:
        texts = [passage.text for passage in read_texts(prompts)]
    else:
        texts = [read_standard_input() if prompt is None else prompt.encode(errors="replace").decode()]
    if not texts[0].strip():
        raise BadInput("The prompt is empty.")
    secret = Secret.fresh() if seed is None else Secret.from_seed(seed)
    key = split_key(deployment.key).short
    with progress_bars() as progress, hiding(key), deployment.open_runner(trust) as runner:
        engine, limits = (
            open_engine(deployment.tokenizer, progress, gpu),
            {"min_tokens": min_tokens, "max_tokens": max_tokens},
        )
        replies = write_replies(engine, runner, key, texts, sampling, **limits, chat=not raw, secret=secret)
    if json or prompts:
        print_json([{"prompt": text, "text": reply} for text, reply in zip(texts, replies, strict=True)])
    elif sys.stdout.isatty():
        print(inert(replies[0]))
    else:  # Every character counts at detection.
        sys.stdout.buffer.write(f"{replies[0]}\n".encode())


def detect(
    key_file: KeyFiles,
    paths: Annotated[list[str] | None, typer.Argument(help="Files or folders. Default, or -: standard input.")] = None,
    scheme: Scheme = None,
    model: Model = None,
    alpha: Annotated[float, typer.Option(help="A text is flagged when its p-value is below this.")] = 0.01,
    field: Annotated[
        str | None, typer.Option(help="The text's field or column, in JSON, CSV, Parquet and spreadsheets.")
    ] = None,
    whole: Whole = False,
    colour: Annotated[bool, typer.Option("--colour", "--color", help="Show each token's evidence.")] = False,
    gpu: Gpu = None,
    db: Db = None,
    trust: Trust = False,
    json: Json = False,
) -> None:
    """Test texts for the mark of a key, and say where in a long text it is."""
    from harness.deployment.detection import Finder, Options, find_marks
    from harness.deployment.sources import STANDARD_INPUT, read_sources

    if not 0 < alpha < 1:
        raise BadInput("--alpha must lie between 0 and 1, such as 0.01.")
    deployments = [read_deployment(path, scheme, model, db) for path in dict.fromkeys(key_file)]
    failures = 0

    def skip(error: BadInput) -> None:
        nonlocal failures
        failures += 1
        say(error, "red")

    sources = read_sources(paths or [STANDARD_INPUT], key_file, skip, field)
    if (first := next(sources, None)) is None:
        raise BadInput("There is no text to test.")
    options = Options(alpha, whole, colour, gpu)
    with ExitStack() as runners:
        finders = [
            Finder(deployment, runners.enter_context(deployment.open_runner(trust)), options, len(deployments))
            for deployment in deployments
        ]
        findings = find_marks(finders, chain([first], sources))
        if json:
            print_as_json(deployments, alpha, findings)
        else:
            print_as_lines(deployments, alpha, findings, colour)
    if failures:
        raise BadInput(f"{failures:,} of the inputs could not be tested, as said above. The rest were.")


def read_deployment(key_file: Path, scheme: str | None, model: str | None, db: str | None) -> Deployment:
    """Read a key file, and print what the user should know of it."""
    from harness.deployment import Deployment
    from schemes.keyfile import uses_philox
    from schemes.keys import is_long

    deployment = Deployment.read(key_file, scheme, model, db)
    for warning in deployment.warnings:
        say(f"Warning: {warning}", "yellow")
    if not is_long(deployment.key) and not uses_philox(deployment.spec):
        say(f"{key_file} holds a 64-bit key, which exact p-values can give away. Mark new text with a new key.")
    return deployment
