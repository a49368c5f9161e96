"""`.cfg`: the commands that configure TI's firmware, one a line. Those that are never asked for are never judged."""

from collections import defaultdict
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.schema import read_text

FLUSHED = ("profileCfg", "chirpCfg")
"""What `flushCfg` makes the board forget, of the commands that may come more than once."""


class Commands:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        self.lines = _command_lines(path, self.text)
        self._arguments: dict[str, list[list[str]]] = defaultdict(list)
        for name, *words in map(str.split, self.lines):
            if name == "flushCfg":
                for flushed in FLUSHED:
                    self._arguments[flushed] = []
            self._arguments[name].append(words)

    def __contains__(self, name: str) -> bool:
        return bool(self._arguments[name])

    @property
    def is_low_power(self) -> bool:
        """Whether it is for the low-power SDK of the xWRL chips, whose commands have other arguments."""
        return "chirpComnCfg" in self or "chirpTimingCfg" in self

    def fault(self, text: str) -> InputError:
        return InputError(f"{self.path}: {text}")

    def words(self, name: str) -> list[str]:
        """The arguments of the last such line. The board takes commands in order, so that one counts."""
        if name not in self:
            raise self.fault(f"it has no {name} line")
        return self._arguments[name][-1]

    def last(self, name: str, *counts: int) -> list[float]:
        """The numbers of the last such line. `counts` are how many it may have."""
        return self._numbers(name, self.words(name), counts)

    def every(self, name: str, *counts: int) -> list[list[float]]:
        return [self._numbers(name, words, counts) for words in self._arguments[name]]

    def _numbers(self, name: str, words: list[str], counts: tuple[int, ...]) -> list[float]:
        if len(words) not in counts:
            raise self.fault(f"{name} has {len(words)} numbers, not {' or '.join(map(str, counts))}")
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = []
        if not (numbers and all(abs(number) < 2**32 for number in numbers)):
            raise self.fault(f"{name} takes plain numbers, not {' '.join(words):.80}")
        return numbers


def _command_lines(path: Path, text: str) -> list[str]:
    """Without comments, whatever encoding those are in."""
    if path.suffix.lower() == ".lua" or any(line.lstrip().startswith("ar1.") for line in text.splitlines()):
        raise InputError(
            f"{path} is a Lua script of mmWave Studio, and Lua is not read. Run it in Studio, export the settings "
            "as JSON with Studio's Import_Export tab, and pass that *.mmwave.json"
        )
    lines = (" ".join(line.replace("#", "%").partition("%")[0].split()) for line in text.splitlines())
    commands = list(filter(None, lines))
    if odd := next((line for line in commands if not (line.isascii() and line.isprintable())), None):
        raise InputError(f"{path} is not a TI .cfg profile: {odd!r:.60} is no command")
    return commands
