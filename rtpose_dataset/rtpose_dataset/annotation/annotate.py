"""From a recording's LiDAR and 2D keypoints to a label for every frame."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rtpose_core.compute.parallel import ahead
from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import spread
from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import Labels, Origin, Person, Status, is_plausible
from rtpose_core.progress import note, tracked
from rtpose_core.rig.transforms import LIDAR
from rtpose_dataset.annotation.tracking.association import Figure, Instance, associated
from rtpose_dataset.annotation.tracking.checks import check_feet, check_fit
from rtpose_dataset.annotation.lifting.evidence import MOST_POINTS, Observed
from rtpose_dataset.annotation.tracking.frame_shift import shift_against_lidar, shift_between_cameras
from rtpose_dataset.annotation.detection.keypoints import LEAST_JOINTS, Keypoints, our_joints
from rtpose_dataset.annotation.lifting.lifter import Lifter
from rtpose_dataset.annotation.lifting.prior import Prior
from rtpose_dataset.annotation.recording import Recording
from rtpose_dataset.annotation.tracking.tracks import Step, Track, observed, ray_error_rad, runs, tracks
from rtpose_dataset.lidar.background import BACKGROUND_SAMPLES
from rtpose_dataset.lidar.people import LIMBS_M, TRUNK_M, Found, PeopleFinder

EXPLAINED_M, SAME_M, LEAST_TRACK = 0.4, 0.25, 3


def annotate(recording: Recording, keypoints: Mapping[str, Keypoints], *, paper: bool = False) -> dict[int, Labels]:
    """`paper` is the paper's recipe: one camera, each frame alone, and of the LiDAR only the box.

    A frame that none of the sensors saw stays unlabelled.
    """
    source, clouds = recording.source, [frame[LIDAR] for frame in recording.frames if LIDAR in frame]
    if not clouds:
        note(f"{source.name} has no LiDAR, so distances come from the two cameras alone, and are far less exact.")
    pose = recording.pose(clouds[0]) if clouds else np.eye(4)
    find = PeopleFinder([clouds[i].points() for i in spread(len(clouds), BACKGROUND_SAMPLES)], pose) if clouds else None
    frames = _frames(recording, keypoints, find)
    check_fit(frames, source.name, has_lidar=bool(clouds))
    unseen: set[int] = set()
    if not clouds:
        _check_cameras_agree(recording, frames)
    elif shifts := _shifts(recording, frames, keypoints):
        keypoints = {side: _renumbered(own, shifts.get(side, 0)) for side, own in keypoints.items()}
        frames = _frames(recording, keypoints, find)
        # The frame at one end has lost its keypoints, which does not make it an empty room.
        unseen = {len(source) - 1 if shift > 0 else 0 for shift in shifts.values()}

    found, prior = tracks(frames, source.stamps_ns.tolist()), Prior()
    period_s, error_rad = source.info.radar.frame_period_s, ray_error_rad(found)
    people: list[list[Person]] = [[] for _ in frames]
    jobs = [(id_, track, run) for id_, track in enumerate(t for t in found if any(runs(t))) for run in runs(track)]
    for id_, track, run in tracked(jobs, "Lifting", unit="run"):
        seen = observed(track, run, period_s, error_rad, pose[:3, 3].copy())
        lifted = Lifter(prior, _as_in_the_paper(seen, track, run) if paper else seen, period_s, paper=paper)()
        for number, joints, score, others in zip(run, *lifted, strict=True):
            if is_plausible(joints):
                people[number].append(Person(id_, float(score), joints, tuple(filter(is_plausible, others))))
    people = [_distinct(present) for present in people]
    check_feet([person for present in people for person in present], source.name)

    doubtful, to_radar = _with_someone_left_out(found, people), np.linalg.inv(source.info.radar.mount.matrix)
    return {
        number: Labels(
            tuple(person.moved(to_radar) for person in present),
            Status.PARTIAL if number in doubtful else Status.COMPLETE,
            Origin.AUTOMATIC,
        )
        for number, present in enumerate(people)
        if present or (number not in unseen and recording.frames[number].keys() & keypoints.keys())
    }


def _frames(recording: Recording, keypoints: Mapping[str, Keypoints], find: PeopleFinder | None) -> list[list[Step]]:
    numbers = tracked(range(len(recording.source)), "Finding people")
    return list(ahead(lambda number: _steps(recording, number, keypoints, find), numbers))


def _shifts(recording: Recording, frames: Sequence[Sequence[Step]], sides: Iterable[str]) -> dict[str, int]:
    """Of the cameras whose keypoints are one frame off."""
    source, shifts = recording.source, {}
    for side in sides:
        if shift := shift_against_lidar(frames, SIDES.index(side), source.info.radar.frame_period_s):
            shifts[side] = shift
            note(
                f"The {side} camera's keypoints fit the LiDAR of {source.name} best one frame "
                f"{'earlier' if shift > 0 else 'later'}, and are used there. Check that image_id is the radar frame, "
                "counted from 0. If it is, a sensor's clock is off: see `rtpose calibrate clock`."
            )
    return shifts


def _renumbered(keypoints: Keypoints, shift: int) -> Keypoints:
    return {number - shift: people for number, people in keypoints.items()}


def _check_cameras_agree(recording: Recording, frames: Sequence[Sequence[Step]]) -> None:
    source = recording.source
    if shift := shift_between_cameras(frames, source.info.radar.frame_period_s):
        raise InputError(
            f"the right camera's keypoints fit the left one's best one frame {'earlier' if shift > 0 else 'later'}, "
            f"and {source.name} has no LiDAR to tell which is off. In both files, image_id must be the radar frame, "
            "counted from 0. If it is, measure the cameras' offsets with `rtpose calibrate clock`"
        )


def _steps(
    recording: Recording, number: int, keypoints: Mapping[str, Keypoints], find: PeopleFinder | None
) -> list[Step]:
    sensors, views = recording.frames[number], []
    for side, found in keypoints.items():
        joints = (our_joints(person) for person in found.get(number, ()))
        lens, pose = recording.camera(side)
        views.append(
            [Figure.of(SIDES.index(side), j, lens, pose) for j in joints if np.count_nonzero(j[:, 2]) >= LEAST_JOINTS]
        )
    cloud = (
        find(sensors[LIDAR].points()) if find and LIDAR in sensors else Found([], np.empty((0, 3)), np.empty(0, bool))
    )
    instances, late_s = associated(views, cloud.boxes), np.array([recording.late_s(number, s) for s in (*SIDES, LIDAR)])
    return [Step(instance, _points_of(instance, instances, cloud), late_s) for instance in instances]


def _points_of(instance: Instance, everyone: Sequence[Instance], cloud: Found) -> np.ndarray:
    """Those within reach that are not on someone else's trunk. Without a box, the person may be against a wall."""
    if not (instance.figures or (instance.box and instance.box.moving)):
        return cloud.points[:0].copy()
    points = cloud.points[cloud.loose] if instance.box else cloud.points
    points = points[np.linalg.norm(points[:, :2] - instance.place, axis=1) < LIMBS_M]
    for other in everyone:
        own_m, others_m = (np.linalg.norm(points[:, :2] - one.place, axis=1) for one in (instance, other))
        points = points[(others_m >= np.minimum(own_m, TRUNK_M)) | (other.box is None)]
    return points[spread(len(points), MOST_POINTS)].astype(np.float32)


def _as_in_the_paper(seen: Observed, track: Track, run: range) -> Observed:
    boxes = [track[number].instance.box if number in track else None for number in run]
    places = [place if box is None else box.corners.mean(axis=0) for box, place in zip(boxes, seen.places, strict=True)]
    return seen._replace(counts=np.zeros_like(seen.counts), places=np.array(places))


def _distinct(people: Sequence[Person]) -> list[Person]:
    """Two tracks of one person, as when the cameras were not paired, leave the better label."""

    def is_outdone(person: Person) -> bool:
        better = (other for other in people if (other.score, other.id) > (person.score, person.id))
        return any(np.linalg.norm(other.joints - person.joints, axis=1).mean() < SAME_M for other in better)

    return [person for person in people if not is_outdone(person)]


def _with_someone_left_out(found: Sequence[Track], people: Sequence[Sequence[Person]]) -> set[int]:
    """Someone is whatever a camera calls a person, moves, or is on the track of one who was labelled."""
    frames = set()
    for track in found:
        labelled = {number for run in runs(track) for number in run}
        for number, (instance, _, _) in track.items():
            lasts = any(
                all(start + i in track for i in range(LEAST_TRACK))
                for start in range(number - LEAST_TRACK + 1, number + 1)
            )
            is_someone = instance.figures or labelled or (instance.box and instance.box.moving and lasts)
            gaps_m = [np.linalg.norm(p.joints[:, :2] - instance.place, axis=1).min() for p in people[number]]
            if is_someone and (number not in labelled or not gaps_m) and min(gaps_m, default=np.inf) > EXPLAINED_M:
                frames.add(number)
        if labelled or sum(bool(step.instance.figures) for step in track.values()) >= LEAST_TRACK:
            # They were hidden from every sensor for a while, and not gone.
            frames |= set(range(min(track), max(track))) - labelled - track.keys()
    return frames
