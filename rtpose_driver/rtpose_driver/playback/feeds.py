"""The source, player and frame names that a node's parameters ask for."""

from collections.abc import Callable, Mapping
from typing import Any

from rtpose_core.graph.parameters import SCENE, Parameters, given
from rtpose_core.rig.transforms import Transform
from rtpose_driver.playback.live_player import LivePlayer
from rtpose_driver.playback.player import Player
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.opening import SIMULATOR, SourceSpec
from rtpose_driver.sources.source import Feed, Source


def source_spec(settings: Parameters) -> SourceSpec:
    return SourceSpec.of(
        None if settings.source == SIMULATOR else settings.source,
        settings.rig or None,
        settings.calibration or None,
        profile=settings.profile or None,
        height_m=given(settings.height),
        tilt_deg=given(settings.tilt),
        points_topic=settings.points_topic or None,
        actions=settings.action.replace(",", " ").split() or None,
        motions=[settings.motion] if settings.motion else None,
        **settings.model_dump(include={"seconds", "people", "seed"}),
    )


def with_meant_source(typed: Mapping[str, Any]) -> dict[str, Any]:
    """To the nodes, sim is always the simulator. Whoever types it with no scene may mean a bag of that name."""
    if typed.get("source") != SIMULATOR or typed.keys() & set(SCENE):
        return dict(typed)
    return {**typed, "source": SourceSpec.of(SIMULATOR, None, None).location}


def feed(settings: Parameters, stored: Callable[[SourceSpec], Source] = SourceSpec.open) -> Source | LiveSource:
    spec = source_spec(settings)
    return spec.live(follow=settings.follow, serial_port=settings.serial_port or None) or stored(spec)


def player(source: Source | LiveSource, settings: Parameters) -> Player | LivePlayer:
    return LivePlayer(source, settings) if isinstance(source, LiveSource) else Player(source, settings)


def named_transforms(source: Feed, settings: Parameters) -> list[Transform]:
    return [Transform(settings.frame_id(t.parent), settings.frame_id(t.child), t.matrix) for t in source.transforms]
