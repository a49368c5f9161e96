"""The commands that write and describe recordings and rigs: `simulate`, `import`, `info` and `rig`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rtpose.cli import options
from rtpose_core.errors import InputError, printable

if TYPE_CHECKING:
    from rtpose_driver.sources.source import Source

NewBag = Annotated[Path, Argument(metavar="BAG", help="The bag to write: a folder, or one file if it ends in .mcap.")]


@options.with_scene
def simulate(
    scene: options.Scene,
    bag: NewBag,
    rig: options.Rig = None,
    profile: options.Profile = None,
    height: options.Height = None,
    tilt: options.Tilt = None,
    force: options.Force = False,
) -> None:
    """Write a labelled bag of a simulated scene, with radar, LiDAR and both cameras."""
    from rtpose_core.bags.writer import check_bag_output
    from rtpose_driver.recording.to_bag import write_bag

    radar = options.Radar(rig=rig, profile=profile, height=height, tilt=tilt)
    spec = radar.spec(None, **scene)
    check_bag_output(bag, force=force, inputs=spec.inputs())
    write_bag(spec.open(), bag, force=force)


@options.with_radar
def import_source(
    radar: options.Radar,
    source: options.Source,
    bag: NewBag,
    other_bag: options.OtherBag = None,
    force: options.Force = False,
) -> None:
    """Write a source as a standard rosbag2 MCAP bag that describes itself."""
    from rtpose_core.bags.writer import check_bag_output
    from rtpose_core.compute.large_buffers import reuse_large_buffers
    from rtpose_core.rig.rig import load_rig
    from rtpose_driver.recording.to_bag import write_bag
    from rtpose_driver.sources.opening import opened

    spec = radar.spec(source)
    check_bag_output(bag, force=force, inputs=[*spec.inputs(), other_bag])
    # `other_bag` is the option --with: a bag of LiDAR and cameras that was recorded beside the radar.
    if other_bag and not radar.rig:
        raise InputError("--with needs --rig, which says where the other sensors sit")
    reuse_large_buffers()
    recording = opened(spec, check_all=True)
    if other_bag and radar.rig:
        from rtpose.workflows.join import joined

        recording = joined(recording, other_bag, load_rig(radar.rig))
    write_bag(recording, bag, force=force, is_copy=True)


@options.with_radar
def info(radar: options.Radar, source: options.Source, as_json: options.Json = False) -> None:
    """Show a source's sensors, rates, gaps, skew and damage, and the health of its ADC."""
    from rtpose_driver.summary import summary

    facts = summary(radar.spec(source), _health_facts)
    if as_json:
        print(json.dumps({"version": 1} | facts, indent=2))
        return
    for name, value in facts.items():
        lines = _nested_lines(value)
        if lines:
            print(f"{name}:", *lines, sep="\n  ")
        else:
            print(f"{name}: {_in_a_line(value)}")


def _health_facts(source: "Source") -> dict[str, object]:
    """The health of the source's ADC. `summary` is handed this function, since the driver may not import processing."""
    from rtpose_processing.health.summary import health_summary

    return health_summary(source.name, source.adc_info, source.adc, source.complete_numbers)


def _nested_lines(value: object) -> list[str]:
    """A line for each item of a list, or of a dictionary that holds dictionaries. Other values need no lines."""
    if isinstance(value, list):
        return [_in_a_line(item) for item in value]
    if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
        return [f"{_in_a_line(key)}: {_in_a_line(item)}" for key, item in value.items()]
    return []


def _in_a_line(value: object) -> str:
    """A value as one line of text that is safe to print to a terminal."""
    if value in (None, [], {}):
        return "none"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_in_a_line(item)}" for key, item in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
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
    from rtpose_driver.ti.profiles.profile import with_profile
    from rtpose_driver.ti.profiles.reading import read_profile

    rig = with_profile(load_rig(name), read_profile(profile))
    print(rig_text(name, rig), end="")
