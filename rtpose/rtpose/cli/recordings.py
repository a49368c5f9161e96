"""`simulate`, `import`, `info` and `rig`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rtpose.cli import options
from rtpose_core.errors import InputError, printable

if TYPE_CHECKING:
    from rtpose_driver.sources.source import Source

Bag = Annotated[Path, Argument(metavar="BAG", help="The bag to write: a folder, or one file if it ends in .mcap.")]


@options.with_scene
def simulate(
    scene: options.Scene,
    bag: Bag,
    rig: options.Rig = None,
    profile: options.Profile = None,
    height: options.Height = None,
    tilt: options.Tilt = None,
    force: options.Force = False,
) -> None:
    """Write a labelled bag of a simulated scene, with radar, LiDAR and both cameras."""
    from rtpose_core.bags.writer import check_bag_output
    from rtpose_driver.recording.to_bag import write_bag

    spec = options.Radar(rig=rig, profile=profile, height=height, tilt=tilt).spec(None, **scene)
    check_bag_output(bag, force=force, inputs=spec.inputs())
    write_bag(spec.open(), bag, force=force)


@options.with_radar
def import_source(
    radar: options.Radar,
    source: options.Source,
    bag: Bag,
    other: options.OtherBag = None,
    force: options.Force = False,
) -> None:
    """Write a source as a standard rosbag2 MCAP bag that describes itself."""
    from rtpose_core.bags.writer import check_bag_output
    from rtpose_core.rig.rig import load_rig
    from rtpose_driver.recording.to_bag import write_bag
    from rtpose_driver.sources.opening import opened

    spec = radar.spec(source)
    check_bag_output(bag, force=force, inputs=[*spec.inputs(), other])
    if other and not radar.rig:
        raise InputError("--with needs --rig, which says where the other sensors sit")
    frames = opened(spec, check_all=True)
    if other and radar.rig:
        from rtpose.workflows.join import joined

        frames = joined(frames, other, load_rig(radar.rig))
    write_bag(frames, bag, force=force)


@options.with_radar
def info(radar: options.Radar, source: options.Source, as_json: options.Json = False) -> None:
    """Show a source's sensors, rates, gaps, skew and damage, and the health of its ADC."""
    from rtpose_driver.summary import summary

    facts = summary(radar.spec(source), _health_facts)
    if as_json:
        print(json.dumps({"version": 1} | facts, indent=2))
        return
    for name, value in facts.items():
        if isinstance(value, list) and value:
            print(f"{name}:", *map(_in_a_line, value), sep="\n  ")
        elif isinstance(value, dict) and any(isinstance(part, dict) for part in value.values()):
            print(f"{name}:", *(f"{_in_a_line(key)}: {_in_a_line(part)}" for key, part in value.items()), sep="\n  ")
        else:
            print(f"{name}: {_in_a_line(value)}")


def _health_facts(source: "Source") -> dict[str, Any]:
    from rtpose_processing.health.summary import health_summary

    return health_summary(source.name, source.adc_info, source.adc, source.complete_numbers)


def _in_a_line(value: Any) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{key} {_in_a_line(part)}" for key, part in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value in ([], {}):
        return "none"
    return printable(str(value))


def print_rig(
    name: Annotated[str, Argument(metavar="NAME", help="rtpose is the paper's; the others are TI's boards.")],
    profile: Annotated[Path | None, Option(help="A .cfg or *.mmwave.json, for a single-chip board's chirp.")] = None,
) -> None:
    """Print a built-in rig as a commented file to edit."""
    from rtpose_core.rig.rig import BUILT_IN_RIGS, load_rig

    if name not in BUILT_IN_RIGS:
        raise InputError(f"{name} is not one of the built-in rigs: {', '.join(BUILT_IN_RIGS)}")
    if profile is None:
        print(BUILT_IN_RIGS[name].read_text(encoding="utf-8"), end="")
        return
    from rtpose_core.rig.rig_text import rig_text
    from rtpose_driver.ti.dca1000.board import read_profile
    from rtpose_driver.ti.profiles.profile import with_profile

    print(rig_text(name, with_profile(load_rig(name), read_profile(profile))), end="")
