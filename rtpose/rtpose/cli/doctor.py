"""`doctor`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from rtpose.cli import options


def doctor(
    folder: Annotated[Path, Option(help="Where bags will be recorded.")] = Path(),
    rig: Annotated[str, Option(metavar="NAME|FILE", help="Whose data rate the disk must take.")] = "rtpose",
    as_json: options.Json = False,
) -> None:
    """Check this machine's set-up, and say how to fix it. It exits with 1 on an error, and 0 on warnings."""
    from rtpose.workflows.doctor import findings

    found = list(findings(folder.absolute(), rig))
    if as_json:
        print(json.dumps([finding._asdict() for finding in found], indent=2))
    else:
        for check, level, text, fix in found:
            print(f"{level:8}{check}: {text}" + (f"\n{'':8}fix: {fix}" if fix else ""))
    raise Exit(int(any(finding.level == "error" for finding in found)))
