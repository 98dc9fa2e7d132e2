"""`automark image build`."""

from typing import Annotated

import typer

image = typer.Typer(help="Manage the Docker images that sandboxes run in.", no_args_is_help=True)


@image.command()
def build(
    base: Annotated[
        str | None,
        typer.Option(help="An image with bash and this version of Python. Default: $AUTOMARK_BASE_IMAGE, or Python's."),
    ] = None,
    gpu: Annotated[
        bool,
        typer.Option("--gpu", help="Build the image with CUDA and vLLM instead. Its base needs Python 3.14 and gcc."),
    ] = False,
) -> None:
    """Build the images for workers and agents, with the dependencies at the versions installed here."""
    from harness.cli.console import out, progress_bars
    from sandbox.docker import Docker
    from schemes.errors import Fault

    if problem := Docker.why_unavailable():
        raise Fault(problem)
    with progress_bars() as progress:
        tags = [Docker().build_gpu_image(progress, base)] if gpu else Docker().build_images(progress, base)
    out.print("\n".join(tags))
