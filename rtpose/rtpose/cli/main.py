"""The `rtpose` program: the table of its commands, and its entry point."""

import atexit
import gc
from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from rtpose.cli import (
    annotate,
    benchmark,
    bringup,
    calibrate,
    convert,
    doctor,
    evaluate,
    export,
    pretrain,
    processing,
    recordings,
    review,
    train,
)
from rtpose_core.errors import exit_on_input_error

COMMANDS: dict[str, Callable[..., None] | Typer] = {
    "bringup": bringup.bringup,
    "simulate": recordings.simulate,
    "import": recordings.import_source,
    "info": recordings.info,
    "tensor": processing.tensor,
    "points": processing.points,
    "infer": processing.infer,
    "annotate": annotate.annotate,
    "review": review.review,
    "convert": convert.convert,
    "train": train.train,
    "pretrain": pretrain.pretrain,
    "evaluate": evaluate.evaluate,
    "benchmark": benchmark.benchmark,
    "rig": recordings.print_rig,
    "doctor": doctor.doctor,
    "calibrate": calibrate.app,
    "export": export.app,
}
"""In the order of `--help`. A command is a function, or a `Typer` of its own if it has subcommands.

The function's parameters are the command's options, and its docstring is the help. It imports heavy libraries in its
body, so that `rtpose --help` stays instant.
"""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rtpose {version('rtpose')}")
        raise Exit


Version = Annotated[bool, Option("--version", help="Print the version.", callback=_print_version, is_eager=True)]


def _rtpose(_version: Version = False) -> None:
    """Human poses from raw radar."""


def build_app() -> Typer:
    app = Typer(callback=_rtpose, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for name, command in COMMANDS.items():
        if isinstance(command, Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    # The garbage collector would search torch's objects while they are imported, and again at exit. That takes 0.5 s.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app = build_app()
    with exit_on_input_error():
        app()
