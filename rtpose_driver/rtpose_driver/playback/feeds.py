"""The source, the player and the transforms that a node's parameters ask for."""

from collections.abc import Callable

from rtpose_core.graph.parameters import (
    FrameNames,
    ParameterValue,
    ParameterValues,
    PlayerParameters,
    SceneParameters,
    SourceParameters,
    number_or_none,
)
from rtpose_core.messages.rig_description import RigDescription, SensorDescription, TransformDescription
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.rig import Sensor
from rtpose_core.rig.transforms import SENSOR_FRAMES, Transform
from rtpose_driver.playback.live_player import LivePlayer
from rtpose_driver.playback.player import Player
from rtpose_driver.sources.kinds import SIMULATOR
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Feed, Source


def source_spec(settings: SourceParameters) -> SourceSpec:
    return SourceSpec.of(
        None if settings.source == SIMULATOR else settings.source,
        settings.rig or None,
        settings.calibration or None,
        profile=settings.profile or None,
        height_m=number_or_none(settings.height),
        tilt_deg=number_or_none(settings.tilt),
        points_topic=settings.points_topic or None,
        seconds=settings.seconds,
        people=settings.people,
        actions=settings.action.replace(",", " ").split() or None,
        motions=[settings.motion] if settings.motion else None,
        drive=settings.drive or None,
        seed=settings.seed,
    )


def with_meant_source(typed: ParameterValues) -> dict[str, ParameterValue]:
    """The values that a user typed, with `sim` replaced by the path of a bag of that name if the bag is meant.

    To the nodes, `sim` is always the simulator. But a user who types it and gives no scene may mean such a bag.
    """
    gives_scene = any(name in SceneParameters.model_fields for name in typed)
    if typed.get("source") != SIMULATOR or gives_scene:
        return dict(typed)
    return {**typed, "source": SourceSpec.of(SIMULATOR, None, None).location}


def open_feed(
    settings: SourceParameters, open_recording: Callable[[SourceSpec], Source] = SourceSpec.open
) -> Source | LiveSource:
    """The live source, recording or simulation. No device is touched until frames are asked for."""
    spec = source_spec(settings)
    live_source = spec.live(follow=settings.follow, serial_port=settings.serial_port or None)
    if live_source is None:
        return open_recording(spec)
    return live_source


def player_for(source: Source | LiveSource, settings: PlayerParameters) -> Player | LivePlayer:
    if isinstance(source, LiveSource):
        return LivePlayer(source, settings)
    return Player(source, settings)


def named_transforms(source: Feed, names: FrameNames) -> list[Transform]:
    """The source's transforms, between frames with the names that the user wants."""
    return [
        Transform(names.frame_id(transform.parent), names.frame_id(transform.child), transform.matrix)
        for transform in source.transforms
    ]


def rig_description(source: Feed, names: FrameNames) -> RigDescription:
    """What the rig node tells the other nodes, so that they need not open the source themselves."""
    sensors = source.driven_sensors if isinstance(source, LiveSource) else {}
    return RigDescription(
        transforms=[TransformDescription.of(transform) for transform in named_transforms(source, names)],
        driven_sensors=[_sensor_description(name, sensor, names) for name, sensor in sensors.items()],
    )


def _sensor_description(name: str, sensor: Sensor, names: FrameNames) -> SensorDescription:
    is_camera = isinstance(sensor, Lens)
    return SensorDescription(
        name=name,
        topic=sensor.topic,
        offset_s=sensor.offset_s,
        frame_id=names.frame_id(SENSOR_FRAMES[name]),
        lens=sensor.model_dump(include=set(Lens.model_fields)) if is_camera else None,
    )
