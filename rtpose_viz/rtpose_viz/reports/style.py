"""The look that all plots share: as wide as a page of a paper, with type and colours that survive printing."""

import math
import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from typing import ParamSpec, TypeVar

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure, SubFigure

from rtpose_core.errors import printable

PAGE_WIDTH_IN = 7.2
TITLE_LETTERS = 84
NOTE_LETTERS = 122
"""How many letters fit on a line of a figure's title, and of the notes under it."""

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE = "#0072b2"
VERMILION = "#d55e00"
GREEN = "#009e73"
COLOURS = (BLUE, VERMILION, GREEN, "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#b4b9c2"
INK = "#1e222a"
FAINT_INK = "#555b66"

SETTINGS = {
    "font.size": 7.5,
    "text.color": INK,
    "text.parse_math": False,  # names come from users, and may hold dollar signs
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.edgecolor": FAINT_INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "grid.color": "#e3e6eb",
    "grid.linewidth": 0.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.fontsize": 7,
    "legend.edgecolor": "#d5d9e0",
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_style(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A decorator for whatever draws or saves a figure. The user's own matplotlibrc is set aside meanwhile."""

    @wraps(function)
    def styled(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with matplotlib.style.context(["default", SETTINGS]):
            return function(*args, **kwargs)

    return styled


def titled_figure(title: str, notes: Sequence[str], height_in: float) -> Figure:
    """A figure that has `height_in` left for its panels, under its title and the notes that qualify it."""
    title_lines = textwrap.wrap(printable(title), TITLE_LETTERS)
    note_lines = [line for text in notes for line in textwrap.wrap(printable(text), NOTE_LETTERS)]
    title_in = 0.1 + 0.18 * len(title_lines)
    total_in = title_in + 0.135 * len(note_lines) + 0.05 + height_in
    figure = Figure(figsize=(PAGE_WIDTH_IN, total_in))
    figure.set_layout_engine("constrained", rect=(0, 0, 1, height_in / total_in))
    figure.text(0.008, 1 - 0.07 / total_in, "\n".join(title_lines), va="top", size=10, weight="bold")
    figure.text(0.008, 1 - title_in / total_in, "\n".join(note_lines), va="top", color=FAINT_INK, linespacing=1.3)
    return figure


def add_heading(part: SubFigure, text: str) -> None:
    """The title of a group of panels."""
    part.suptitle(printable(text), x=0.008, ha="left", size=8, weight="bold")


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str], columns: int) -> None:
    """One legend under all panels."""
    height_in = 0.1 + 0.15 * math.ceil(len(labels) / columns)
    # Matplotlib would drop a label that starts with an underscore, so the labels are put in afterwards.
    legend = figure.legend(handles, [" "] * len(labels), loc="lower center", ncols=columns, frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    engine = figure.get_layout_engine()
    assert engine is not None
    _, _, _, top = engine.get()["rect"]
    bottom = height_in / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, bottom, 1, top - bottom))


def shortened(name: str, letters: int) -> str:
    """A user's name for something, cut in the middle if it is too long."""
    name = printable(name)
    if len(name) <= letters:
        return name
    return f"{name[: letters // 2]}…{name[-(letters // 2 - 1) :]}"
