"""The lines of a `.cfg` profile: one command for TI's firmware on each."""

from collections import defaultdict
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_text

FLUSHED = ("profileCfg", "chirpCfg")
"""The commands that may come more than once, and that `flushCfg` makes the board forget."""
MAX_NUMBER = 2**32


class Commands:
    """A profile's commands, by name. A command's arguments are checked only when someone asks for them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        self.lines = _command_lines(path, self.text)
        self._arguments: dict[str, list[list[str]]] = defaultdict(list)
        for line in self.lines:
            name, *words = line.split()
            if name == "flushCfg":
                for flushed in FLUSHED:
                    self._arguments[flushed] = []
            self._arguments[name].append(words)

    def __contains__(self, name: str) -> bool:
        return bool(self._arguments[name])

    @property
    def is_low_power(self) -> bool:
        """Whether the profile is for the low-power SDK of the xWRL chips, whose commands have other arguments."""
        return "chirpComnCfg" in self or "chirpTimingCfg" in self

    def error(self, text: str) -> InputError:
        """An error that names this file, for the caller to raise."""
        return InputError(f"{self.path}: {text}")

    def words(self, name: str) -> list[str]:
        """The arguments of the last line with this command. The board takes commands in order, so that one counts."""
        if name not in self:
            raise self.error(f"it has no {name} line")
        return self._arguments[name][-1]

    def last(self, name: str, *allowed_counts: int) -> list[float]:
        """The same arguments as numbers. How many there are must be one of the `allowed_counts`."""
        return self._numbers(name, self.words(name), allowed_counts)

    def every(self, name: str, *allowed_counts: int) -> list[list[float]]:
        """Like `last`, for every line with this command."""
        return [self._numbers(name, words, allowed_counts) for words in self._arguments[name]]

    def _numbers(self, name: str, words: list[str], allowed_counts: tuple[int, ...]) -> list[float]:
        if len(words) not in allowed_counts:
            raise self.error(f"{name} has {len(words)} numbers, not {' or '.join(map(str, allowed_counts))}")
        if not words or not all(map(_is_plain_number, words)):
            raise self.error(f"{name} takes plain numbers, not {' '.join(words):.80}")
        return [float(word) for word in words]


def _is_plain_number(word: str) -> bool:
    try:
        return abs(float(word)) < MAX_NUMBER
    except ValueError:
        return False


def _command_lines(path: Path, text: str) -> list[str]:
    """The lines that hold a command, with single spaces. Comments are left out, whatever encoding they are in."""
    if path.suffix.lower() == ".lua" or any(line.lstrip().startswith("ar1.") for line in text.splitlines()):
        raise InputError(
            f"{path} is a Lua script of mmWave Studio, and Lua is not read. Run it in Studio, export the settings "
            "as JSON with Studio's Import_Export tab, and pass that *.mmwave.json"
        )
    commands = []
    for line in text.splitlines():
        before_comment, _, _ = line.replace("#", "%").partition("%")
        command = " ".join(before_comment.split())
        if not (command.isascii() and command.isprintable()):
            raise InputError(f"{path} is not a TI .cfg profile: {command!r:.60} is no command")
        if command:
            commands.append(command)
    return commands
