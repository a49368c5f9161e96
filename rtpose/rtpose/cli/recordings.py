"""`simulate`, `import`, `info` and `rig`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from rtpose.cli import options
from rtpose_core.errors import InputError

Bag = Annotated[Path, Argument(metavar="BAG", help="The bag to write: a folder, or one file if it ends in .mcap.")]


def simulate(
    bag: Bag,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: options.Motions = None,
    seed: options.Seed = None,
    rig: options.Rig = None,
    force: options.Force = False,
) -> None:
    """Write a labelled bag of a simulated scene, with radar, LiDAR and both cameras."""
    from rtpose_driver.sources.opening import SIMULATOR
    from rtpose_driver.to_bag import write_bag

    spec = options.spec(SIMULATOR, rig, None, seconds=seconds, people=people, actions=action, motions=motion, seed=seed)
    write_bag(spec.open(), bag, force=force)


def import_source(
    source: options.Source,
    bag: Bag,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    force: options.Force = False,
) -> None:
    """Write a source as a standard rosbag2 MCAP bag that describes itself."""
    from rtpose_driver.sources.opening import opened
    from rtpose_driver.to_bag import write_bag

    write_bag(opened(options.spec(source, rig, calibration)), bag, force=force)


def info(
    source: options.Source,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    as_json: options.Json = False,
) -> None:
    """Show a source's sensors, rates, gaps, skew and damage."""
    from rtpose_driver.summary import summary

    facts = summary(options.spec(source, rig, calibration))
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        if isinstance(value, list) and value:
            print(f"{name}:", *map(_in_a_line, value), sep="\n  ")
        elif isinstance(value, dict) and any(isinstance(part, dict) for part in value.values()):
            print(f"{name}:", *(f"{_in_a_line(key)}: {_in_a_line(part)}" for key, part in value.items()), sep="\n  ")
        else:
            print(f"{name}: {_in_a_line(value)}")


def _in_a_line(value: Any) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{key} {_in_a_line(part)}" for key, part in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value in ([], {}):
        return "none"
    return str(value) if str(value).isprintable() else repr(value)  # names from a bag must not steer the terminal


def print_rig(name: Annotated[str, Argument(metavar="NAME", help="rtpose is the paper's.")]) -> None:
    """Print a built-in rig as a commented file to edit."""
    from rtpose_core.rig import BUILT_IN_RIGS

    if name not in BUILT_IN_RIGS:
        raise InputError(f"{name} is not one of the built-in rigs: {', '.join(BUILT_IN_RIGS)}")
    print(BUILT_IN_RIGS[name].read_text(encoding="utf-8"), end="")
