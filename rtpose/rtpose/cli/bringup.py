"""`rtpose bringup`. Nearly every option stands for a parameter of the nodes."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from rtpose.cli import options
from rtpose_core.topics import NAMESPACE

LIVE_HELP = "Or live: dca1000://ADDRESS, serial://PORT or topic://NAME. Default: sim."


@options.with_radar
def bringup(
    radar: options.Radar,
    source: Annotated[str | None, Option(help=f"{options.SOURCE_HELP} {LIVE_HELP}")] = None,
    follow: Annotated[bool, Option("--follow", help="Read a cascade capture while it is being written.")] = False,
    serial_port: Annotated[str | None, Option(help="The board's command port: send it the profile, and start.")] = None,
    view: Annotated[bool, Option("--view", help="Show the scene in a browser, on 127.0.0.1.")] = False,
    view_port: Annotated[
        int | None, Option("--port", help="For --view. Default: the first free one from 8080.")
    ] = None,
    rviz: Annotated[bool, Option("--rviz", help="Show the scene in RViz. It needs a full ROS install.")] = False,
    overlay: Annotated[bool, Option("--overlay", help="Publish the camera images with skeletons drawn on.")] = False,
    model: options.Model = None,
    threshold: options.Threshold = None,
    target_frame: options.TargetFrame = None,
    odometry_topic: options.OdometryTopic = None,
    publish_humans: Annotated[
        bool, Option("--publish-humans", help="Publish REP-155's body ids and TF frames. It needs hri_msgs.")
    ] = False,
    grid: Annotated[
        str | None, Option(help="The tensor's grid when no model runs. Default: crop, or room for points.")
    ] = None,
    device: Annotated[str | None, Option(help=options.DEVICE_HELP)] = None,
    duration: Annotated[float | None, Option(help="Stop this many seconds after the first frame.")] = None,
    rate: Annotated[float | None, Option(help="Playback speed. Default: 1.")] = None,
    start: Annotated[float | None, Option(help="Seconds to skip at the start of the source.")] = None,
    loop: Annotated[bool, Option("--loop", help="Start again at the end of the source.")] = False,
    publish_clock: Annotated[bool, Option("--clock", help="Publish /clock, and run the nodes on it.")] = False,
    record: Annotated[str | None, Option(metavar="BAG", help="Record sensors, info, TF and labels.")] = None,
    record_estimates: Annotated[
        bool, Option("--record-estimates", help="Also record skeletons and the people topics.")
    ] = False,
    record_tf: Annotated[bool, Option("--record-tf", help="Also record the robot's TF.")] = False,
    report: Annotated[str | None, Option(metavar="FILE", help="Write rate, drops and latency as JSON.")] = None,
    params: Annotated[Path | None, Option(help="A ROS parameter file. Options take precedence over it.")] = None,
    namespace: Annotated[str, Option(help="Of the nodes and their topics. Give each radar its own.")] = NAMESPACE,
    network: Annotated[bool, Option("--network", help="Let other machines see the topics.")] = False,
    nodes: Annotated[str | None, Option(help="Run only these here, such as tensor,pose. Default: all.")] = None,
    force: options.Force = False,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: Annotated[str | None, Option(help="A BVH file, or joint arrays.", rich_help_panel=options.SCENE)] = None,
    drive: options.Drive = None,
    seed: options.Seed = None,
) -> None:
    """Run the live ROS 2 graph: rig, tensor and pose nodes in one process."""
    from rtpose.graph.report import LiveReport
    from rtpose.workflows.bringup import run_live

    values = {
        "source": source,
        "follow": follow,
        "serial_port": serial_port,
        **asdict(radar),
        "view": view,
        "view_port": view_port,
        "overlay": overlay,
        "model": model,
        "threshold": threshold,
        "target_frame": target_frame,
        "odometry_topic": odometry_topic,
        "publish_humans": publish_humans,
        "grid": grid,
        "device": device,
        "duration": duration,
        "rate": rate,
        "start": start,
        "loop": loop,
        "publish_clock": publish_clock,
        "use_sim_time": publish_clock,
        "record": record,
        "record_estimates": record_estimates,
        "record_tf": record_tf,
        "report": report,
        "nodes": nodes,
        "force": force,
        "seconds": seconds,
        "people": people,
        "action": ",".join(action) if action else None,
        "motion": motion,
        "drive": drive,
        "seed": seed,
    }
    # An option that is not given, or a switch that is off, leaves the parameter file's value alone.
    overrides = {name: value for name, value in values.items() if value is not None and value is not False}
    run_live(overrides, LiveReport(), params, network=network, namespace=namespace, rviz=rviz)
