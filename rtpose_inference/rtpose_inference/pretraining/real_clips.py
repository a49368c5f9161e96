"""Reads real recordings as long clips.

Labels are moved onto the points, for each subject, and the ankles are put on the floor. A recording without labels
teaches only the finder: its one person is placed on the path that has the most weight, and the rest are ghosts.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import SparseTensor
from rtpose_core.frames.grid import CLOUD
from rtpose_core.people.skeleton import Joint, Status
from rtpose_core.progress import note
from rtpose_core.rig.radar import PointRadar
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.source import Source
from rtpose_inference.networks.general.following import MASS, NO_PARENT, PARENT
from rtpose_inference.networks.general.observer import Observer
from rtpose_inference.networks.general.steps import Z
from rtpose_inference.pretraining.clips import Clip
from rtpose_inference.pretraining.recipe import Recording
from rtpose_inference.training.label_offset import measured_offsets_m
from rtpose_processing.processor import Processor

FEWEST_FRAMES = 20
ANKLE_HEIGHT_M = 0.08
JUMP_COST = 15.0
"""What it costs the likeliest path to change to an unrelated candidate, in logarithms of mass."""


def labelled_clips(recording: Recording, data: Path) -> tuple[list[Clip], list[Source]]:
    """A clip for each stretch in which the same people are labelled. The labels are moved onto the points."""
    sources = _opened(recording, data)
    clips = [clip for source in sources for clip in _labelled_stretches(source, recording)]
    offsets_m = [offset for clip in clips for offset in measured_offsets_m(clip.joints, clip.clouds)]
    if not offsets_m:
        raise InputError(
            f"{data / recording.source} has no {FEWEST_FRAMES} labelled frames in a row with someone who moves, "
            "apart from test frames; label it with `rtpose annotate`, or list it under one_person"
        )
    ankles_m = np.concatenate([clip.joints[:, :, [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE], Z] for clip in clips], None)
    lower_ankles_m = ankles_m.reshape(-1, 2).min(axis=1)
    offset_m = np.append(np.median(offsets_m, axis=0), np.median(lower_ankles_m) - ANKLE_HEIGHT_M)
    return [clip._replace(joints=clip.joints - offset_m) for clip in clips], sources


def one_person_clips(recording: Recording, data: Path) -> tuple[list[Clip], list[Source]]:
    """A clip for each source, in which the person is wherever the most has been moving all along."""
    sources = _opened(recording, data)
    clips = []
    for source in sources:
        numbers = _usable_numbers(source, recording)
        if len(numbers) < FEWEST_FRAMES:
            raise InputError(f"{source.name} has {len(numbers)} usable frames, and training needs {FEWEST_FRAMES}")
        clip = _clip_of(source, numbers, np.zeros((len(numbers), 1, len(Joint), 3)))
        clip.joints[..., :2] = _heaviest_path_m(clip, source.name)[:, None, None]
        clips.append(clip._replace(has_poses=False))
    return clips, sources


def _opened(recording: Recording, data: Path) -> list[Source]:
    sources = [spec.open() for spec in recording.specs(data)]
    for source in sources:
        if isinstance(source.info.radar, PointRadar) and not source.info.radar.height_known:
            raise InputError(f"the radar's height is not known for {source.name}; give its height in the recipe")
    for remark in dict.fromkeys(remark for source in sources for remark in source.remarks()):
        note(remark)
    return sources


def _usable_numbers(source: Source, recording: Recording) -> list[int]:
    if source.metadata.test_only:
        raise InputError(f"{source.name} was set aside for testing by its publisher; take it out of the recipe")
    spared = {number for start, stop in source.metadata.test_frames for number in range(start, stop)}
    end = recording.first_share * len(source)
    return [number for number in source.complete_numbers if number < end and number not in spared]


def _labelled_stretches(source: Source, recording: Recording) -> Iterator[Clip]:
    usable = set(_usable_numbers(source, recording))
    people_by_frame = {}
    for number in usable:
        labels = source.labels(number)
        if labels is not None and labels.status == Status.COMPLETE:
            people_by_frame[number] = {person.id: person.joints for person in labels.people}

    def ids_in(number: int) -> list[int]:
        return sorted(people_by_frame.get(number, ()))

    for ids, stretch in groupby(range(len(source)), ids_in):
        numbers = list(stretch)
        if ids and len(numbers) >= FEWEST_FRAMES:
            joints = np.array([[people_by_frame[number][person] for person in ids] for number in numbers])
            yield _clip_of(source, numbers, transformed(source.info.radar.mount.to_floor, joints))


def _clip_of(source: Source, numbers: list[int], joints: Float64[np.ndarray, "frame person 15 3"]) -> Clip:
    time_s = (source.stamps_ns[numbers] - source.stamps_ns[numbers[0]]) / 1e9
    if (np.diff(time_s) <= 0).any():
        raise InputError(f"the stamps of {source.name} do not rise; cut it where time starts again")
    tensors = Processor(source.info, CLOUD).tensors(source.read, numbers)
    mount = source.info.radar.mount
    return Clip(
        radar_height_m=mount.xyz_m[2],
        radar_tilt_rad=mount.rpy_rad[1],
        time_s=time_s,
        clouds=[tensor.cloud for tensor in tensors if isinstance(tensor, SparseTensor)],
        joints=joints,
        velocities_mps=np.gradient(joints[:, :, Joint.PELVIS], time_s, axis=0),
        in_view=np.ones(joints.shape[:2], bool),
        is_real=True,
    )


def _heaviest_path_m(clip: Clip, name: str) -> Float64[np.ndarray, "frame 2"]:
    """The line of candidates with the most mass in all. A ghost outweighs the person only now and then."""
    observer = Observer(clip.radar_height_m, clip.radar_tilt_rad)
    steps = []
    totals = np.zeros(1)
    for time_s, cloud in zip(clip.time_s, clip.clouds, strict=True):
        for observation in observer.observations(time_s, cloud):
            candidates = observation.candidates
            if len(candidates):
                parents = candidates[:, PARENT].astype(int)
                inherited = np.where(parents == NO_PARENT, -np.inf, totals[parents])
                jumped = totals.max() - JUMP_COST
                steps.append((time_s, candidates, np.where(inherited >= jumped, parents, totals.argmax())))
                totals = np.maximum(inherited, jumped) + np.log1p(candidates[:, MASS])
    if not steps:
        raise InputError(f"nothing moves in {name}, so it shows no person; take it out of the recipe")

    path = []
    row = totals.argmax()
    for time_s, candidates, came_from in reversed(steps):
        path.append((time_s, *candidates[row, :2]))
        row = came_from[row]
    times_s, x_m, y_m = np.array(path[::-1]).T
    return np.column_stack([np.interp(clip.time_s, times_s, x_m), np.interp(clip.time_s, times_s, y_m)])
