"""The `doctor` command."""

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
    from rtpose.workflows.doctor import run_checks

    findings = run_checks(folder.absolute(), rig)
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    else:
        for finding in findings:
            print(f"{finding.level:8}{finding.check}: {finding.found}")
            if finding.fix:
                print(f"        fix: {finding.fix}")
    if any(finding.level == "error" for finding in findings):
        raise Exit(1)
