"""`rtpose`."""

import atexit
import gc
from typing import Annotated

import typer

from rtpose.cli import bringup, calibrate, doctor, export, labels, learning, processing, recordings, review
from rtpose_core.errors import exit_on_input_error

app = typer.Typer(
    help="Human poses from raw radar.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rtpose {version('rtpose')}")
        raise typer.Exit


@app.callback()
def _common(
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


app.command()(bringup.bringup)
app.command()(recordings.simulate)
app.command("import")(recordings.import_source)
app.command()(recordings.info)
app.command()(processing.tensor)
app.command()(processing.points)
app.command()(processing.infer)
app.command()(labels.annotate)
app.command()(review.review)
app.command()(learning.convert)
app.command()(learning.train)
app.command()(learning.evaluate)
app.command()(learning.benchmark)
app.command("rig")(recordings.print_rig)
app.command()(doctor.doctor)
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(export.app, name="export")


def main() -> None:
    # Searching torch's objects for cycles, while they are imported and again at exit, takes half a second.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    with exit_on_input_error():
        app()
