"""The examples in the manual, and a reader who types them."""

import re
import shlex
from pathlib import Path

from support.command_line import RTPOSE

CHECKOUT = Path(__file__).parents[2]
README = CHECKOUT / "README.md"
DOCS = CHECKOUT / "docs"


def blocks(page, language):
    """The text of each fenced block of this language, in the page at this path."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def python_blocks(name):
    """The code of each Python block in a page of docs/."""
    return blocks(DOCS / name, "python")


def commands(page):
    """Each command in the page's shell blocks, on one line and without its comment."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    return [" ".join(line.partition(" # ")[0].split()) for line in text.splitlines()]


class Reader:
    """Takes a page's commands in order. The test names how each one begins, so that none can be added untested.

    `rtpose` and `programs` are the fixtures that run them. `replacements` puts in the test's devices and sizes.
    """

    def __init__(self, page, rtpose, programs, replacements):
        self._rtpose = rtpose
        self._programs = programs
        text = "\n".join(commands(page))
        for old, new in replacements.items():
            assert old in text, f"{page.name} no longer has {old}"
            text = text.replace(old, new)
        self.remaining = text.splitlines()

    def take(self, beginning):
        """Moves past the next command without running it, and returns its words."""
        command = self.remaining.pop(0)
        assert command.startswith(beginning), command
        return shlex.split(command)

    def run(self, beginning):
        """Runs the next command, which must be rtpose's and must succeed. Returns its `Result`."""
        _, *arguments = self.take(f"rtpose {beginning}")
        if ">" not in arguments:
            return self._rtpose(*arguments)
        *arguments, _, file = arguments
        result = self._rtpose(*arguments)
        Path(file).write_text(result.out, "utf-8")
        return result

    def start(self, beginning, **environment):
        """Starts the next command, for one of rtpose's that runs until Ctrl-C. Returns its process."""
        _, *arguments = self.take(f"rtpose {beginning}")
        return self._programs.start(*RTPOSE, *arguments, environment=environment)
